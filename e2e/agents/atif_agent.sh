#!/bin/bash
# Solves a task of support/sandbox.py, and reports what it could see of the outside world.
set -eu

now() { date --utc +%FT%T.%6NZ; }

asked=$(now)
answer=${INSTRUCTION##* }
echo "$answer" >/answer.txt
interfaces=$(cut --only-delimited --delimiter : --fields 1 /proc/net/dev | xargs)
variables=$(env | grep --count PHOENIX || true)

cat >/logs/agent/trajectory.json <<JSON
{
  "schema_version": "ATIF-v1.6",
  "session_id": "$HOSTNAME-$answer",
  "agent": {"name": "atif-agent", "version": "1.0", "model_name": "shell"},
  "steps": [
    {"step_id": 1, "timestamp": "$asked", "source": "user", "message": "$INSTRUCTION"},
    {
      "step_id": 2, "timestamp": "$(now)", "source": "agent", "message": "Writing the word.",
      "tool_calls": [
        {"tool_call_id": "call-1", "function_name": "write", "arguments": {"text": "$answer"}}
      ],
      "observation": {"results": [{"source_call_id": "call-1", "content": "written"}]},
      "metrics": {"prompt_tokens": 20, "completion_tokens": 5}
    },
    {
      "step_id": 3, "timestamp": "$(now)", "source": "agent",
      "message": "Interfaces: $interfaces. Phoenix variables: $variables.",
      "metrics": {"prompt_tokens": 30, "completion_tokens": 8}
    }
  ]
}
JSON
