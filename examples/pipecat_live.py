"""Runs Pipecat scenarios, and shows them on a Decimal Web run's page while they are going.

python pipecat_live.py AGENT_NAME ws://localhost:7860/ws scenarios.yaml
"""

import asyncio
import dataclasses
import json
import os
import sys

import httpx


async def run_live(agent_name, sessions):
    """`sessions` maps each scenario's name to its EvalSession."""
    base_url = os.environ["DECIMAL_BASE_URL"]
    headers = {"Authorization": f"Bearer {os.environ['DECIMAL_API_KEY']}"}
    async with httpx.AsyncClient(base_url=f"{base_url}/api/v1", headers=headers, timeout=30) as http:
        started = await http.post("runs", json={"agent_name": agent_name, "expected_cases": len(sessions)})
        run_id = started.raise_for_status().json()["id"]
        print(f"{base_url}/runs/{run_id}", flush=True)
        in_order = asyncio.Lock()  # Pipecat starts a task for each record.

        for name, session in sessions.items():

            @session.event_handler("on_progress")
            async def on_progress(session, record, case=name):
                async with in_order:
                    await http.post(f"runs/{run_id}/progress", json=dataclasses.asdict(record) | {"case": case})

            result = json.dumps(dataclasses.asdict(await session.run()), default=str)
            imported = await http.post("runs/import", data={"run_id": run_id}, files={"file": result.encode()})
            imported.raise_for_status()

        (await http.patch(f"runs/{run_id}", json={"state": "finished"})).raise_for_status()
    return run_id


if __name__ == "__main__":
    from pipecat.evals.scenario import EvalScenarioFile
    from pipecat.evals.session import EvalSession

    agent, bot_url, path = sys.argv[1:]
    scenarios = EvalScenarioFile.load(path).scenarios
    asyncio.run(run_live(agent, {each.name: EvalSession.from_scenario(each, bot_url) for each in scenarios}))
