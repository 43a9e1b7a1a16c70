-- One row per category that a table of categories places in a hierarchy. The newest wins.
INSERT INTO draft.category_paths
SELECT category, arg_min(category_path, rowid) FROM new_paths GROUP BY category
UNION ALL
SELECT * FROM warehouse.category_paths ANTI JOIN new_paths USING (category)
ORDER BY 1
