"""A check to start from: the Markdown file in config.path must have every heading in config.headings."""

import argparse
import json
from pathlib import Path


def faults(text: str, path: str, headings: list[str]) -> list[dict[str, str]]:
    present = {line.lstrip("#").strip() for line in text.splitlines() if line.startswith("#")}
    return [
        {"file": path, "message": f"There is no {heading} section.", "suggestion": f"Add the heading '## {heading}'."}
        for heading in headings
        if heading not in present
    ]


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--input", type=Path, required=True)
    given = json.loads(parser.parse_args().input.read_text(encoding="utf-8"))
    config = given["check"]["config"]
    file = Path(given["root"], config["path"])
    text = file.read_text(encoding="utf-8-sig") if file.is_file() else ""
    reasons = faults(text, config["path"], config["headings"])
    print(json.dumps({"passed": not reasons, "summary": f"{len(reasons)} section(s) missing.", "reasons": reasons}))


if __name__ == "__main__":
    main()
