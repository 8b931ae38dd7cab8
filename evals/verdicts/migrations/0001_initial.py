import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("accounts", "0001_initial"),
        ("agents", "0001_initial"),
        ("traces", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Annotation",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("fields", models.JSONField()),
                ("author", models.TextField()),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "trace",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="annotations", to="traces.trace"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="KnownCheck",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "agent", "name", "source", "area", blank=True, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("name", models.CharField(max_length=255)),
                ("source", models.CharField(max_length=255)),
                ("area", models.CharField(max_length=8)),
                (
                    "agent",
                    models.ForeignKey(
                        db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name="+", to="agents.agent"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="CheckRollup",
            fields=[
                ("hourly", models.BooleanField()),
                ("bucket_us", models.BigIntegerField()),
                ("is_evaluation", models.BooleanField()),
                ("environment", models.CharField(max_length=255)),
                ("version", models.CharField(max_length=255)),
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "workspace_id",
                        "hourly",
                        "bucket_us",
                        "agent_id",
                        "is_evaluation",
                        "environment",
                        "version",
                        "name",
                        "source",
                        "area",
                        "evaluator_version",
                        blank=True,
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("name", models.CharField(max_length=255)),
                ("source", models.CharField(max_length=255)),
                ("area", models.CharField(max_length=8)),
                ("evaluator_version", models.IntegerField(help_text="0 for a check that is not an evaluator's.")),
                ("passed", models.BigIntegerField()),
                ("failed", models.BigIntegerField()),
                ("waiting", models.BigIntegerField()),
                ("not_applicable", models.BigIntegerField()),
                ("error", models.BigIntegerField()),
                ("paused", models.BigIntegerField()),
                ("filtered_out", models.BigIntegerField()),
                ("sampled_out", models.BigIntegerField()),
                ("no_judge", models.BigIntegerField()),
                ("allowance_used", models.BigIntegerField()),
                ("score_millionths", models.BigIntegerField()),
                (
                    "agent",
                    models.ForeignKey(
                        db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name="+", to="agents.agent"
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
                "abstract": False,
                "indexes": [
                    models.Index(fields=["agent", "hourly", "bucket_us"], name="checkrollup_by_agent"),
                    models.Index(
                        fields=["agent", "name", "source", "area", "hourly", "bucket_us"], name="checkrollup_by_check"
                    ),
                ],
            },
        ),
        migrations.CreateModel(
            name="Failure",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "trace", "group", blank=True, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("group", models.BigIntegerField()),
                ("start_us", models.BigIntegerField(help_text="The trace's.")),
                (
                    "trace",
                    models.ForeignKey(
                        db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name="+", to="traces.trace"
                    ),
                ),
            ],
            options={
                "indexes": [models.Index(fields=["group", "start_us", "trace"], name="failure_by_group")],
            },
        ),
        migrations.CreateModel(
            name="FailureRollup",
            fields=[
                ("hourly", models.BooleanField()),
                ("bucket_us", models.BigIntegerField()),
                ("is_evaluation", models.BooleanField()),
                ("environment", models.CharField(max_length=255)),
                ("version", models.CharField(max_length=255)),
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "workspace_id",
                        "hourly",
                        "bucket_us",
                        "agent_id",
                        "is_evaluation",
                        "environment",
                        "version",
                        "group",
                        blank=True,
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("group", models.BigIntegerField()),
                ("traces", models.BigIntegerField()),
                (
                    "agent",
                    models.ForeignKey(
                        db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name="+", to="agents.agent"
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
                "abstract": False,
                "indexes": [models.Index(fields=["agent", "hourly", "bucket_us"], name="failurerollup_by_agent")],
            },
        ),
        migrations.CreateModel(
            name="Score",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "trace", "name", "source", blank=True, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("name", models.CharField(max_length=255)),
                ("source", models.CharField(max_length=255)),
                ("state", models.CharField(max_length=16)),
                ("score", models.FloatField(null=True)),
                ("area", models.CharField(blank=True, help_text="Blank on a compatibility score.", max_length=8)),
                (
                    "direct",
                    models.BooleanField(default=True, help_text="Sent with the trace, or made by an evaluator."),
                ),
                ("pushed", models.BooleanField(default=False, help_text="Its value came through a push.")),
                ("evaluator_version", models.IntegerField(null=True)),
                ("source_label", models.CharField(blank=True, max_length=255)),
                ("reason", models.TextField(blank=True)),
                (
                    "trace",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="scores",
                        to="traces.trace",
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(
                        condition=models.Q(("source", "llm_judge")),
                        fields=["name", "evaluator_version", "trace"],
                        name="score_by_judge",
                    ),
                    models.Index(
                        condition=models.Q(("state", "failed")), fields=["name", "source", "trace"], name="score_failed"
                    ),
                ],
            },
        ),
        migrations.CreateModel(
            name="TraceRollup",
            fields=[
                ("hourly", models.BooleanField()),
                ("bucket_us", models.BigIntegerField()),
                ("is_evaluation", models.BooleanField()),
                ("environment", models.CharField(max_length=255)),
                ("version", models.CharField(max_length=255)),
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "workspace_id",
                        "hourly",
                        "bucket_us",
                        "agent_id",
                        "is_evaluation",
                        "environment",
                        "version",
                        blank=True,
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("traces", models.BigIntegerField()),
                ("succeeded", models.BigIntegerField()),
                ("errored", models.BigIntegerField()),
                ("settled", models.BigIntegerField()),
                ("passed", models.BigIntegerField()),
                ("failed", models.BigIntegerField()),
                ("review", models.BigIntegerField()),
                ("unevaluated", models.BigIntegerField()),
                ("disputed", models.BigIntegerField()),
                ("incomplete", models.BigIntegerField()),
                ("failures", models.BigIntegerField()),
                ("machine_evaluated", models.BigIntegerField()),
                ("machine_passed", models.BigIntegerField()),
                ("decided_by_pushes", models.BigIntegerField()),
                ("keep", models.BigIntegerField()),
                ("repair", models.BigIntegerField()),
                ("replay", models.BigIntegerField()),
                ("drop", models.BigIntegerField()),
                ("quality_graded", models.BigIntegerField()),
                ("quality_failed", models.BigIntegerField()),
                ("safety_graded", models.BigIntegerField()),
                ("safety_failed", models.BigIntegerField()),
                ("rag_graded", models.BigIntegerField()),
                ("rag_failed", models.BigIntegerField()),
                ("agentic_graded", models.BigIntegerField()),
                ("agentic_failed", models.BigIntegerField()),
                ("custom_graded", models.BigIntegerField()),
                ("custom_failed", models.BigIntegerField()),
                ("answered", models.BigIntegerField()),
                ("blank", models.BigIntegerField()),
                ("tool_failed", models.BigIntegerField()),
                ("slow", models.BigIntegerField()),
                ("token_heavy", models.BigIntegerField()),
                ("timed", models.BigIntegerField()),
                ("costed", models.BigIntegerField()),
                ("latency_ms", models.BigIntegerField()),
                ("input_tokens", models.BigIntegerField()),
                ("output_tokens", models.BigIntegerField()),
                ("cost_nanos", models.BigIntegerField()),
                ("quality_millionths", models.BigIntegerField()),
                (
                    "agent",
                    models.ForeignKey(
                        db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name="+", to="agents.agent"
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
                "abstract": False,
                "indexes": [models.Index(fields=["agent", "hourly", "bucket_us"], name="tracerollup_by_agent")],
            },
        ),
    ]
