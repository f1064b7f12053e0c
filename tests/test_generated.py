import json

import generated
import jsonschema
import pytest

CONTENTS = generated.contents()


@pytest.mark.parametrize("name", CONTENTS)
def test_the_file_agrees_with_the_code(name):
    stored = (generated.ROOT / name).read_text(encoding="utf-8")
    assert stored == CONTENTS[name], "run python tests/generated.py"


@pytest.mark.parametrize("name", [name for name in CONTENTS if name.endswith(".json")])
def test_the_schema_is_a_schema(name):
    jsonschema.Draft7Validator.check_schema(json.loads(CONTENTS[name]))
