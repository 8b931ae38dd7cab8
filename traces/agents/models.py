from functools import cached_property
from urllib.parse import quote
from uuid import UUID, uuid4

from django.db import models
from django.db.models import Q

from decimal_web.accounts.models import Workspace
from decimal_web.limits import NAME_LENGTH
from traces.agents.components import Components, decode


class Agent(models.Model):
    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="agents", db_index=False)
    name = models.CharField(max_length=NAME_LENGTH)
    created_at = models.DateTimeField(auto_now_add=True)
    description = models.TextField(blank=True, default="", db_default="")
    served_prompt = models.IntegerField(null=True, help_text="The number of the prompt version that production gets.")
    current_manifest = models.ForeignKey("Manifest", models.SET_NULL, null=True, related_name="+")
    current_version = models.ForeignKey("Version", models.SET_NULL, null=True, related_name="+")
    current_since_us = models.BigIntegerField(default=0, db_default=0)
    prompt_varies = models.BooleanField(default=False, db_default=False, help_text="From one trace to the next.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["workspace", "name"], name="agent_name_once")]


class Described(models.Model):
    """Something that lists an agent's components."""

    is_closed_world = models.BooleanField(default=False, help_text="The components are the agent's full set.")
    components_json = models.TextField(default="[]")

    class Meta:
        abstract = True

    @cached_property
    def components(self) -> Components:
        return decode(self.components_json)


class Version(Described):
    """One value of a trace's `version`. Only a version that comes from manifests has components."""

    class Kind(models.TextChoices):
        PROMPT = "prompt", "Saved prompt"
        MANIFEST = "manifest", "Manifest"
        SERVICE = "service", "service.version"
        SYSTEM_PROMPT = "system_prompt", "System prompt"

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="+", db_index=False)
    agent = models.ForeignKey(Agent, models.CASCADE, related_name="versions", db_index=False)
    name = models.CharField(max_length=NAME_LENGTH)
    kind = models.CharField(max_length=16, choices=Kind)
    first_us = models.BigIntegerField(help_text="When it was registered, or the trace that brought it began.")
    began_us = models.BigIntegerField(null=True, help_text="The start of its earliest production trace.")
    example_id = models.BigIntegerField(null=True, help_text="The row id of that trace, which may since be deleted.")
    manifest_uid = models.CharField(max_length=32, blank=True, help_text="Of the manifest that brought it.")
    withdrawn = models.BooleanField(default=False, help_text="A hash of a system prompt that proved to vary.")
    to_clear = models.BooleanField(default=False, help_text="Withdrawn, and stored traces may still carry it.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["workspace", "name", "agent"], name="version_name_once")]
        indexes = [
            models.Index(fields=["agent", "first_us"], name="version_by_agent"),
            models.Index(fields=["agent"], name="version_to_clear", condition=Q(to_clear=True)),
        ]

    @property
    def manifest_id(self) -> str | None:
        return str(UUID(self.manifest_uid)) if self.manifest_uid else None


class Manifest(Described):
    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="+", db_index=False)
    agent = models.ForeignKey(Agent, models.CASCADE, related_name="manifests", db_index=False)
    version = models.ForeignKey(Version, models.CASCADE, related_name="manifests")
    uid = models.CharField(max_length=32)
    number = models.IntegerField()
    hash = models.CharField(max_length=NAME_LENGTH)
    label = models.CharField(max_length=NAME_LENGTH)
    detection_source = models.CharField(max_length=NAME_LENGTH, blank=True)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["workspace", "uid"], name="manifest_uid_once"),
            models.UniqueConstraint(fields=["agent", "hash"], name="manifest_hash_once"),
            models.UniqueConstraint(fields=["agent", "number"], name="manifest_number_once"),
        ]

    @property
    def public_id(self) -> str:
        return str(UUID(self.uid))


class SavedText(models.Model):
    """A numbered text that never changes."""

    number = models.IntegerField()
    content_hash = models.CharField(max_length=64)
    note = models.TextField(blank=True)
    author = models.TextField()
    created_at = models.DateTimeField(auto_now_add=True)
    text = models.TextField()

    class Meta:
        abstract = True


class PromptVersion(SavedText):
    agent = models.ForeignKey(Agent, models.CASCADE, related_name="prompts", db_index=False)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["agent", "number"], name="prompt_number_once")]


class Skill(models.Model):
    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="skills", db_index=False)
    uid = models.UUIDField(default=uuid4, unique=True)
    name = models.CharField(max_length=NAME_LENGTH)
    display_name = models.CharField(max_length=NAME_LENGTH, blank=True)
    description = models.TextField()
    category = models.CharField(max_length=NAME_LENGTH, blank=True)
    stability = models.CharField(max_length=16, default="stable")
    trigger_phrases = models.JSONField(default=list)
    offer_scope = models.CharField(max_length=16, default="restricted", help_text="`workspace`: to every agent.")
    is_active = models.BooleanField(default=True)
    latest = models.IntegerField(default=0, help_text="The number of its newest version.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["workspace", "name"], name="skill_name_once")]

    def get_absolute_url(self) -> str:
        return f"/skills/{quote(self.name, safe='')}"


class SkillVersion(SavedText):
    skill = models.ForeignKey(Skill, models.CASCADE, related_name="versions", db_index=False)
    uid = models.UUIDField(default=uuid4, unique=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["skill", "number"], name="skill_number_once")]


class AgentSkill(models.Model):
    agent = models.ForeignKey(Agent, models.CASCADE, related_name="skills", db_index=False)
    skill = models.ForeignKey(Skill, models.CASCADE, related_name="assignments")
    pinned = models.IntegerField(null=True, help_text="The number of the version served in place of the newest.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["agent", "skill"], name="agent_skill_once")]


class Routing(models.Model):
    """The setup that one evaluation run was given. Its trace carries `routing_id`. Ordinary runs leave no row."""

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="+", db_index=False)
    agent = models.ForeignKey(Agent, models.CASCADE, related_name="routings")
    routing_id = models.CharField(max_length=32)
    prompt_version = models.IntegerField(null=True, help_text="The one asked for. Null stands for the served prompt.")
    served_prompt = models.IntegerField(null=True, help_text="What production was served at the time.")
    exclude_skills = models.JSONField(help_text="Names, sorted.")
    skills = models.JSONField(help_text="The version number of each skill offered, by name.")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["workspace", "routing_id"], name="routing_id_once")]
