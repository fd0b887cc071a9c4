"""Writes the reference pages from the declarations that the program itself uses."""

from pathlib import Path

from tvp_engine.settings import Settings
from tvp_mcp.protocol.manifest import manifest

SHARED = ("image", "image_size", "known")


def _type(schema):
    if "enum" in schema:
        return ", ".join(f"`{value}`" for value in schema["enum"])
    return schema.get("type") or " or ".join(map(_type, schema["anyOf"]))


def _rows(schema, prefix=""):
    for name, value in schema.get("properties", {}).items():
        if prefix or name not in SHARED:
            required = " (required)" * (name in schema.get("required", []))
            yield f"| `{prefix}{name}`{required} | {_type(value)} | {value.get('description', '')} |"
            yield from _rows(value, f"{prefix}{name}.")


def tools():
    lines = ["# Tools", "", "A tool that works on a photo also takes `image`, `image_size` and [`known`](usage.md)."]
    for tool in manifest():
        lines += ["", f"## `{tool['name']}`", "", tool["description"]]
        if rows := list(_rows(tool["inputSchema"])):
            lines += ["", "| Argument | Type | |", "|---|---|---|", *rows]
    return lines


def settings():
    lines = [
        "# Settings",
        "",
        "Flags such as `--model` win over variables such as `TVP_MODEL`, which win over lines such as",
        '`model = "anthropic"` in the data folder\'s `settings.toml`. Every setting has such a variable.',
        "",
        "| Setting | Default | Meaning |",
        "|---|---|---|",
    ]
    for name, field in Settings.model_fields.items():
        default = (
            "your user data folder" if field.is_required() else "" if field.default is None else f"`{field.default}`"
        )
        lines.append(f"| `{name}` | {default} | {field.description} |")
    return lines


def pages():
    return {Path(__file__).with_name(f"{page.__name__}.md"): "\n".join(page()) + "\n" for page in (tools, settings)}


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, "utf-8")
