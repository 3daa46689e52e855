import os

import pytest

import onceberg


@pytest.fixture(scope="session", autouse=True)
def away_from_any_cloud():
    for name in [name for name in os.environ if name.startswith(("AWS_", "AIRFLOW_CTX_"))]:
        del os.environ[name]
    os.environ.update(
        AWS_EC2_METADATA_DISABLED="true",
        AWS_REGION="us-east-1",
        AWS_ENDPOINT_URL="http://127.0.0.1:1",
        AWS_ACCESS_KEY_ID="none",
        AWS_SECRET_ACCESS_KEY="none",
    )


@pytest.fixture(autouse=True)
def every_json_field_is_in_its_result(monkeypatch):
    parse = onceberg.results._parse

    def strictly(kind, line):
        fields = {name.removesuffix("_") for name in kind.__dataclass_fields__}
        assert line.keys() <= fields, f"{kind.__name__} lacks {line.keys() - fields}"
        return parse(kind, line)

    monkeypatch.setattr(onceberg.results, "_parse", strictly)


@pytest.fixture
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return str(tmp_path / "lake" / "orders")
