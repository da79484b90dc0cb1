"""Taking over the runs of 0.1 and 0.2, which have no key, where they would come out the same."""

import re
from typing import Any

from semgp.problems.catalogue import PROBLEMS
from semgp.problems.imbalanced import TASKS
from semgp.studies.records import Record

# These count their evaluations in another way, or follow their paper more closely.
_CHANGED = re.compile(
    r"_children|_subtrees|semantic_mutation|rdo|PivotDistance|Auto|restart_after': \d"
)
_USERS_CODE = re.compile(r"\w+ [0-9a-f]{32}")


def adopted_records(earlier: Any, manifest: dict[str, Any], stored: list[Record]) -> list[Record]:
    if earlier is None or "keys" in earlier:
        return []
    before, now = earlier["definition"], manifest["definition"]
    old_arms = {(arm["setting"], arm["name"]): arm for arm in before["methods"]}
    new_arms = {(arm["setting"], arm["name"]): arm for arm in now["methods"]}
    keys = {
        (problem, setting, method): key
        for problem, setting, method, key in manifest["keys"]
        if problem in PROBLEMS and problem in before["problems"] and problem in now["problems"]
        if _is_unchanged(old_arms.get((setting, method)), new_arms[setting, method], problem)
    }
    cells = ((each, (each["problem"], each["setting"], each["method"])) for each in stored)
    return [
        each | {"key": keys[cell]} for each, cell in cells if cell in keys and "key" not in each
    ]


def _is_unchanged(old: Any, new: dict[str, Any], problem: str) -> bool:
    if old is None or old["settings"] != new["settings"]:
        return False
    text, method = str(old["definition"]), new["definition"]
    method = method | {"constant_rate": method.get("constant_rate") or 0.0}
    removes_duplicates = "RankThenSpread" in text and problem not in TASKS
    is_same = old["definition"].items() <= method.items() and not removes_duplicates
    uses_new_settings = method.get("children") != 2 or method.get("max_evaluations")
    return is_same and not (uses_new_settings or _CHANGED.search(text) or _USERS_CODE.search(text))
