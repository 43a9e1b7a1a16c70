import pytest

from poi_assets.errors import UserError

NEW_YORK, TOKYO = "40.75,-73.99", "35.68,139.76"
BOTH = "SELECT utc_time::VARCHAR, local_time::VARCHAR FROM checkins ORDER BY seq"


def export(*times, at=NEW_YORK, header="time"):
    return f"user,poi,{header},lat,lon\n" + "".join(f'u{n},p,"{time}",{at}\n' for n, time in enumerate(times))


def test_every_spelling_of_one_moment_is_that_moment(desk):
    spellings = [
        *("2012-04-13 15:05:00", "2012-04-13T15:05", "2012-04-13 15:05:00.000", "2012/04/13 15:05"),
        *("2012-04-13T19:05:00Z", "2012-04-13T19:05Z", "2012-04-13 19:05:00+00", "2012-04-13 19:05:00 UTC"),
        *("2012-04-13T15:05:00-04:00", "2012-04-13 15:05:00 -0400", "2012-04-13 15:05-04"),
        *(
            "Fri Apr 13 19:05:00 +0000 2012",
            "Fri Apr 13 15:05:00 -0400 2012",
            "Fri, 13 Apr 2012 19:05:00 GMT",
        ),
        *("1334343900", "1334343900.0", "1334343900000", "41012.628472222", "20120413150500"),
        *("4/13/2012 3:05 PM", "04/13/12 3:05:00pm", "2012-04-13 03:05 PM", "April 13, 2012 at 3:05 p.m."),
        *("13 Apr 2012 15:05", "13-Apr-12 15:05"),
    ]
    desk.add(export(*spellings))
    assert desk.rows("FROM rejected_rows") == []
    assert desk.rows(BOTH) == [("2012-04-13 19:05:00", "2012-04-13 15:05:00")] * len(spellings)


def test_local_time_follows_daylight_saving_at_the_place_whatever_the_hosts_zone(desk, monkeypatch):
    monkeypatch.setenv("TZ", "Asia/Kolkata")
    desk.add(export("2012-03-11T06:59:00Z", "2012-03-11T07:00:00Z") + f"u,q,2012-03-11T07:00:00Z,{TOKYO}\n")
    assert [time for *_, time in desk.visits()] == [
        f"2012-03-11 {clock}:00" for clock in ("01:59", "03:00", "16:00")
    ]


def test_the_files_offset_beats_the_zone_at_the_place(desk):
    offsets = ["540", "+09:00", "+0900", "9", "32400", ""]
    rows = "".join(f"u{n},p,2012-04-13 01:00,{offset},{NEW_YORK}\n" for n, offset in enumerate(offsets))
    desk.add("user,poi,utc_time,offset,lat,lon\n" + rows)
    assert [time for *_, time in desk.visits()] == ["2012-04-13 10:00:00"] * 5 + ["2012-04-12 21:00:00"]


def test_two_columns_can_make_one_time(desk):
    desk.add(f"user,poi,date,time,lat,lon\nu,p,13.04.2012,3:05 PM,{NEW_YORK}\n")
    assert desk.rows(BOTH) == [("2012-04-13 19:05:00", "2012-04-13 15:05:00")]
    desk.add("user_id,poi_id,utc_time,local_time\nu,p,2012-04-13 19:05:00,2012-04-13 15:05:00\n")
    assert desk.rows(BOTH) == [("2012-04-13 19:05:00", "2012-04-13 15:05:00")]


def test_one_late_row_settles_the_date_order_for_the_file_and_for_later_appends(desk):
    desk.add(export(*["03/04/2012 10:00"] * 400, "13/04/2012 10:00"))
    desk.append(export("05/06/2012 10:00"))
    assert sorted({time[:10] for *_, time in desk.visits()}) == ["2012-04-03", "2012-04-13", "2012-06-05"]


def test_an_unsettled_or_contradictory_date_order_is_a_question(desk):
    with pytest.raises(UserError, match=r"line 2: 03/04/2012 could be 3 April or 4 March.*--date-order"):
        desk.add(export("03/04/2012"))
    with pytest.raises(UserError, match=r"line 2 has the day first.*line 3 has the month first"):
        desk.add(export("13/04/2012", "04/14/2012"))
    desk.add(export("03/04/2012"), date_order="mdy")
    assert desk.visits() == [("u0", "p", "2012-03-04 00:00:00")]


def test_a_city_busiest_at_four_in_the_morning_is_doubted_until_told_it_is_utc(desk):
    night = export(*["2012-04-13 04:00"] * 20, at=TOKYO)
    assert "probably UTC" in str(desk.add(night))
    assert desk.add(night, naive_times="utc").warnings == []
    desk.append(export("2012-04-14 04:00", at=TOKYO))
    assert {time[11:] for *_, time in desk.visits()} == {"13:00:00"}


def test_utc_check_ins_get_their_local_time_when_the_places_arrive(desk):
    assert "no local time" in str(desk.add("user,poi,time\nu,p,1334343900\n"))
    desk.append({"places.csv": f"poi,lat,lon\np,{NEW_YORK}\n"})
    assert desk.rows(BOTH) == [("2012-04-13 19:05:00", "2012-04-13 15:05:00")]


def test_the_repeated_hour_of_autumn_holds_two_check_ins(desk):
    desk.add(export("2012-11-04T05:30:00Z", "2012-11-04T06:30:00Z").replace("u1", "u0"))
    assert desk.visits() == [("u0", "p", "2012-11-04 01:30:00")] * 2
