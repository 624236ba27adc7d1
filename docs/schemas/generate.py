"""Write the JSON Schemas beside this file: ``python docs/schemas/generate.py``."""

import json
from pathlib import Path

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

from harness.bench import BenchFile
from harness.result import Result
from harness.scenario.schema import ScenarioFile


class AsTyped(GenerateJsonSchema):
    """In a settings file a single item needs no list around it."""

    def list_schema(self, schema: core_schema.ListSchema) -> JsonSchemaValue:
        listed = super().list_schema(schema)
        return {"anyOf": [listed, listed["items"]]}


def schemas() -> dict[str, JsonSchemaValue]:
    return {
        "scenario.json": ScenarioFile.model_json_schema(schema_generator=AsTyped),
        "bench.json": BenchFile.model_json_schema(schema_generator=AsTyped),
        "result.json": Result.model_json_schema(mode="serialization"),
    }


if __name__ == "__main__":
    for name, schema in schemas().items():
        path = Path(__file__).with_name(name)
        path.write_text(json.dumps(schema, indent=1) + "\n", encoding="utf-8")
