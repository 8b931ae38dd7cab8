from django.urls import URLPattern

from decimal_web.api.routing import api_path
from traces.agents.api import manifests, prompts, routing, setup, skills

api_patterns = [
    api_path("manifests", get=manifests.list_manifests, post=manifests.register_manifest),
    api_path("manifests/<str:manifest_id>", get=manifests.get_manifest),
    api_path("agents/<name:agent_name>/prompt", get=prompts.get_prompt),
    api_path("agents/<name:agent_name>/prompt/versions", get=prompts.list_prompts, post=prompts.save_prompt),
    api_path("agents/<name:agent_name>/prompt/serve", post=prompts.serve_prompt),
    api_path("agents/<name:agent_name>/setup/apply", post=setup.apply_setup),
    api_path("agents/<name:agent_name>/skills", get=skills.list_agents_skills),
    api_path("agents/<name:agent_name>/skills/<str:skill>", post=skills.assign_skill, delete=skills.unassign_skill),
    api_path("skills", get=skills.list_skills, post=skills.create_skill),
    api_path("skills/route", post=routing.route_skills),
    api_path("skills/menu", get=routing.skill_menu),
    api_path("skills/sync", post=routing.sync_skills),
    api_path("skills/<name:skill>/body", get=routing.get_skill_body),
    api_path("skills/<name:skill>/versions", get=skills.list_skill_versions),
    api_path("skills/<name:skill>", get=skills.get_skill, put=skills.change_skill, delete=skills.retire_skill),
]
page_patterns: list[URLPattern] = []
