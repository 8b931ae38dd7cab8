from decimal_web.api.routing import api_path
from decimal_web.pages import page_path
from traces.agents.api import manifests, prompts, routing, setup, skills
from traces.agents.pages import setup as setup_pages
from traces.agents.pages import skills as skill_pages

api_patterns = [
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
page_patterns = [
    page_path("prompts/<key:agent_id>", "save-prompt", post=setup_pages.save_prompt),
    page_path("prompts/<key:agent_id>/serve", "serve-prompt", post=setup_pages.serve_prompt),
    page_path("agent-skills/<key:agent_id>", "agent-skills", post=setup_pages.change_skills),
    page_path("skill-state/<name:name>", "skill-state", post=skill_pages.set_skill_state),
    page_path("skills", "skills", get=skill_pages.list_skills, post=skill_pages.create_skill),
    page_path("skills/<name:name>", "skill", get=skill_pages.show_skill, post=skill_pages.change_skill),
]
