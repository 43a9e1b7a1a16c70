"""Imports from a real PostgreSQL server and from a stand-in for S3, both on loopback."""

import psycopg2
import pytest
import s3fs
from moto.server import ThreadedMotoServer

from poi_assets.data import ingest
from tests.slow.test_deployments import postgres  # noqa: F401
from tests.slow.tools import free_port

pytestmark = pytest.mark.slow

PASSWORD = "hunter2-secret"
READ = "SELECT user_id, poi_id, local_time, rating FROM checkins ORDER BY seq"


def test_postgresql_is_asked_again_with_the_password_from_the_environment(postgres, home, poi, monkeypatch):  # noqa: F811
    owner = psycopg2.connect(postgres.replace("+psycopg2", ""))
    owner.autocommit = True
    run = owner.cursor().execute
    run(f"""
        CREATE ROLE app LOGIN SUPERUSER PASSWORD '{PASSWORD}';
        CREATE TABLE visits (
            user_id bigint, venue_id text, created_at timestamptz, rating numeric, lat float, lon float
        );
        INSERT INTO visits VALUES (7, '100%', '2012-04-13 16:00Z', 4.5, 40.7, -74);
        DO $$ BEGIN EXECUTE format(
            'COPY (VALUES (''host all app 127.0.0.1/32 scram-sha-256'')) TO %L', current_setting('hba_file')
        ); END $$;
        SELECT pg_reload_conf()
    """)
    url = postgres.replace("postgresql+psycopg2://poi", "postgres://app")
    query = "SELECT * FROM visits WHERE created_at >= :since::timestamptz AND venue_id LIKE '1%'"
    outcomes = [poi("add", "d", url.replace("app", f"app:{PASSWORD}-wrong"), "--query", query)]
    assert outcomes[0].code == 2 and "POI_DATABASE_PASSWORD" in outcomes[0].err
    outcomes.append(poi("add", "d", url.replace("app", f"app:{PASSWORD}"), "--query", query))
    run("INSERT INTO visits VALUES (8, '100%', '2012-04-14 16:00Z', NULL, 40.7, -74)")
    monkeypatch.setenv("POI_DATABASE_PASSWORD", PASSWORD)
    [summary] = ingest.run_queries(home.dataset("d"))
    assert summary.files[0].set_aside == {"already in the dataset": 1}
    assert poi("sql", "d", READ).out.splitlines()[1:] == [
        "7,100%,2012-04-13 12:00:00,4.5",
        "8,100%,2012-04-14 12:00:00,",
    ]
    outcomes.append(poi("add", "d", url, "--append", "--query", "SELECT * FROM visits FOR UPDATE"))
    assert "read-only" in outcomes[-1].err
    outcomes.append(poi("imports", "d"))
    assert PASSWORD not in str(outcomes)
    assert not any(PASSWORD.encode() in path.read_bytes() for path in home.root.rglob("*") if path.is_file())
    owner.close()


@pytest.fixture
def bucket(monkeypatch, tmp_path):
    server = ThreadedMotoServer("127.0.0.1", port := free_port(), verbose=False)
    settings = {
        "ENDPOINT_URL": f"http://127.0.0.1:{port}",
        "ACCESS_KEY_ID": "id",
        "SECRET_ACCESS_KEY": PASSWORD,
    }
    settings |= {
        "DEFAULT_REGION": "us-east-1",
        "EC2_METADATA_DISABLED": "true",
        "CONFIG_FILE": str(tmp_path / "none"),
    }
    for name, value in settings.items():
        monkeypatch.setenv(f"AWS_{name}", value)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    server.start()
    store = s3fs.S3FileSystem(skip_instance_cache=True)
    store.mkdir("exports")
    yield store
    server.stop()


def test_s3_gives_a_prefix_an_object_or_a_pattern(bucket, home, poi):
    for day in (11, 12, 13):
        bucket.pipe(f"exports/{day}/visits.csv", f"user,poi,time\nu,p,2012-04-{day} 12:00\n".encode())
    assert "1 check-ins added" in poi("add", "d", "s3://exports/11").out
    assert "1 check-ins added" in poi("add", "d", "s3://exports/12/visits.csv", "--append").out
    assert "3 check-ins, 1 users" in poi("add", "d", "s3://exports/*/visits.csv", "--append").out
    for missing in ("s3://exports/14", "s3://no-such-bucket/x.csv"):
        outcome = poi("add", "d", missing, "--append")
        assert outcome.code == 2 and missing in outcome.err
