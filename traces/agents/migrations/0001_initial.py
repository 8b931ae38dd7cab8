import uuid

import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("accounts", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Agent",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=255)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("description", models.TextField(blank=True, db_default="", default="")),
                (
                    "served_prompt",
                    models.IntegerField(help_text="The number of the prompt version that production gets.", null=True),
                ),
                ("current_since_us", models.BigIntegerField(db_default=0, default=0)),
                (
                    "prompt_varies",
                    models.BooleanField(db_default=False, default=False, help_text="From one trace to the next."),
                ),
                (
                    "workspace",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="agents",
                        to="accounts.workspace",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Manifest",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "is_closed_world",
                    models.BooleanField(default=False, help_text="The components are the agent's full set."),
                ),
                ("components_json", models.TextField(default="[]")),
                ("uid", models.CharField(max_length=32)),
                ("number", models.IntegerField()),
                ("hash", models.CharField(max_length=255)),
                ("label", models.CharField(max_length=255)),
                ("detection_source", models.CharField(blank=True, max_length=255)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "agent",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="manifests",
                        to="agents.agent",
                    ),
                ),
                (
                    "workspace",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="accounts.workspace",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="agent",
            name="current_manifest",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="+", to="agents.manifest"
            ),
        ),
        migrations.CreateModel(
            name="Skill",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("uid", models.UUIDField(default=uuid.uuid4, unique=True)),
                ("name", models.CharField(max_length=255)),
                ("display_name", models.CharField(blank=True, max_length=255)),
                ("description", models.TextField()),
                ("category", models.CharField(blank=True, max_length=255)),
                ("stability", models.CharField(default="stable", max_length=16)),
                ("trigger_phrases", models.JSONField(default=list)),
                (
                    "offer_scope",
                    models.CharField(default="restricted", help_text="`workspace`: to every agent.", max_length=16),
                ),
                ("is_active", models.BooleanField(default=True)),
                ("latest", models.IntegerField(default=0, help_text="The number of its newest version.")),
                (
                    "workspace",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="skills",
                        to="accounts.workspace",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="AgentSkill",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "pinned",
                    models.IntegerField(
                        help_text="The number of the version served in place of the newest.", null=True
                    ),
                ),
                (
                    "agent",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="skills",
                        to="agents.agent",
                    ),
                ),
                (
                    "skill",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="assignments", to="agents.skill"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="SkillVersion",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("number", models.IntegerField()),
                ("content_hash", models.CharField(max_length=64)),
                ("note", models.TextField(blank=True)),
                ("author", models.TextField()),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("text", models.TextField()),
                ("uid", models.UUIDField(default=uuid.uuid4, unique=True)),
                (
                    "skill",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="versions",
                        to="agents.skill",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Version",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "is_closed_world",
                    models.BooleanField(default=False, help_text="The components are the agent's full set."),
                ),
                ("components_json", models.TextField(default="[]")),
                ("name", models.CharField(max_length=255)),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("prompt", "Saved prompt"),
                            ("manifest", "Manifest"),
                            ("service", "service.version"),
                            ("system_prompt", "System prompt"),
                        ],
                        max_length=16,
                    ),
                ),
                (
                    "first_us",
                    models.BigIntegerField(help_text="When it was registered, or the trace that brought it began."),
                ),
                (
                    "began_us",
                    models.BigIntegerField(help_text="The start of its earliest production trace.", null=True),
                ),
                (
                    "example_id",
                    models.BigIntegerField(
                        help_text="The row id of that trace, which may since be deleted.", null=True
                    ),
                ),
                (
                    "manifest_uid",
                    models.CharField(blank=True, help_text="Of the manifest that brought it.", max_length=32),
                ),
                (
                    "withdrawn",
                    models.BooleanField(default=False, help_text="A hash of a system prompt that proved to vary."),
                ),
                (
                    "to_clear",
                    models.BooleanField(default=False, help_text="Withdrawn, and stored traces may still carry it."),
                ),
                (
                    "agent",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="versions",
                        to="agents.agent",
                    ),
                ),
                (
                    "workspace",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="accounts.workspace",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="manifest",
            name="version",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="manifests", to="agents.version"
            ),
        ),
        migrations.AddField(
            model_name="agent",
            name="current_version",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="+", to="agents.version"
            ),
        ),
        migrations.CreateModel(
            name="PromptVersion",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("number", models.IntegerField()),
                ("content_hash", models.CharField(max_length=64)),
                ("note", models.TextField(blank=True)),
                ("author", models.TextField()),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("text", models.TextField()),
                (
                    "agent",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="prompts",
                        to="agents.agent",
                    ),
                ),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("agent", "number"), name="prompt_number_once")],
            },
        ),
        migrations.CreateModel(
            name="Routing",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("routing_id", models.CharField(max_length=32)),
                (
                    "prompt_version",
                    models.IntegerField(help_text="The one asked for. Null stands for the served prompt.", null=True),
                ),
                ("served_prompt", models.IntegerField(help_text="What production was served at the time.", null=True)),
                ("exclude_skills", models.JSONField(help_text="Names, sorted.")),
                ("skills", models.JSONField(help_text="The version number of each skill offered, by name.")),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "agent",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="routings", to="agents.agent"
                    ),
                ),
                (
                    "workspace",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="accounts.workspace",
                    ),
                ),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("workspace", "routing_id"), name="routing_id_once")],
            },
        ),
        migrations.AddConstraint(
            model_name="skill",
            constraint=models.UniqueConstraint(fields=("workspace", "name"), name="skill_name_once"),
        ),
        migrations.AddConstraint(
            model_name="agentskill",
            constraint=models.UniqueConstraint(fields=("agent", "skill"), name="agent_skill_once"),
        ),
        migrations.AddConstraint(
            model_name="skillversion",
            constraint=models.UniqueConstraint(fields=("skill", "number"), name="skill_number_once"),
        ),
        migrations.AddIndex(
            model_name="version",
            index=models.Index(fields=["agent", "first_us"], name="version_by_agent"),
        ),
        migrations.AddIndex(
            model_name="version",
            index=models.Index(condition=models.Q(("to_clear", True)), fields=["agent"], name="version_to_clear"),
        ),
        migrations.AddConstraint(
            model_name="version",
            constraint=models.UniqueConstraint(fields=("workspace", "name", "agent"), name="version_name_once"),
        ),
        migrations.AddConstraint(
            model_name="manifest",
            constraint=models.UniqueConstraint(fields=("workspace", "uid"), name="manifest_uid_once"),
        ),
        migrations.AddConstraint(
            model_name="manifest",
            constraint=models.UniqueConstraint(fields=("agent", "hash"), name="manifest_hash_once"),
        ),
        migrations.AddConstraint(
            model_name="manifest",
            constraint=models.UniqueConstraint(fields=("agent", "number"), name="manifest_number_once"),
        ),
        migrations.AddConstraint(
            model_name="agent",
            constraint=models.UniqueConstraint(fields=("workspace", "name"), name="agent_name_once"),
        ),
    ]
