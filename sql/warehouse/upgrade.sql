-- Format 1 stored `private` as false where nothing was said, and kept only a place's winning categories.
ALTER TABLE pois ALTER private DROP NOT NULL;
ALTER TABLE pois ADD labels VARCHAR[];
UPDATE pois SET private = nullif(private, false), labels = list_sort(list_distinct(list_append(given_categories, given_path)));
UPDATE about SET format = 2
