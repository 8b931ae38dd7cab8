#!/bin/sh
# From run to gate. Needs a server, and DECIMAL_BASE_URL and DECIMAL_API_KEY (an editor's) in the environment.
set -eu
cd "$(dirname "$0")"

# What is served today passes the gate.
main=$(decimal-web run cases.jsonl --agent shop --command "python3 agent.py" --label main)
decimal-web gate "$main" --min-pass-rate 0.9

# The candidate is worse, so the gate exits with 1. In your CI, let that fail the job.
candidate=$(decimal-web run cases.jsonl --agent shop --command "python3 agent.py --candidate" --label candidate)
status=0
decimal-web gate "$candidate" --baseline main --not-worse || status=$?
test "$status" -eq 1
