# An agent whose work on a task is a file named after it, and whose judges approve.
as implementer && echo done >"$BRIDLE_TASK_ID.txt"
as evidence-auditor && verdict pass '"approved_paths": ["'"$BRIDLE_TASK_ID"'.txt"], "criteria": [{"criterion": 1, "evidence": "the file"}]'
verdict pass
