import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("accounts", "0001_initial"),
        ("agents", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Trace",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("uid", models.CharField(max_length=32)),
                ("start_us", models.BigIntegerField()),
                ("received_us", models.BigIntegerField()),
                ("status", models.CharField(max_length=10)),
                ("is_evaluation", models.BooleanField()),
                ("computed_verdict", models.CharField(blank=True, help_text="From the scores alone.", max_length=6)),
                ("label", models.CharField(blank=True, help_text="A person's pass or fail.", max_length=4)),
                (
                    "verdict",
                    models.CharField(blank=True, help_text="The label, else the computed verdict.", max_length=6),
                ),
                ("decided_by_pushes", models.BooleanField(default=False)),
                ("disputed", models.BooleanField(default=False)),
                ("incomplete", models.BooleanField(default=False)),
                ("is_failure", models.BooleanField(default=False, help_text="Listed under recent failures.")),
                (
                    "is_unusual",
                    models.BooleanField(default=False, help_text="One index serves all the filters that are rare."),
                ),
                ("areas_graded", models.SmallIntegerField(default=0, help_text="One bit for each area.")),
                ("areas_failed", models.SmallIntegerField(default=0)),
                (
                    "training_verdict",
                    models.CharField(blank=True, help_text="Blank until it has been asked for.", max_length=6),
                ),
                ("training_override", models.CharField(blank=True, max_length=6)),
                (
                    "compat_status",
                    models.CharField(blank=True, help_text="The override, else the training verdict.", max_length=6),
                ),
                ("latency_ms", models.BigIntegerField(null=True)),
                ("input_tokens", models.BigIntegerField(null=True)),
                ("output_tokens", models.BigIntegerField(null=True)),
                ("total_tokens", models.BigIntegerField(null=True)),
                (
                    "cost_nanos",
                    models.BigIntegerField(help_text="Billionths of a US dollar, so that sums are exact.", null=True),
                ),
                ("has_output", models.BooleanField(help_text="Null when the tracer captured no text.", null=True)),
                ("failed_tool", models.CharField(blank=True, help_text="The first tool that failed.", max_length=255)),
                ("source_type", models.CharField(max_length=255)),
                ("environment", models.CharField(max_length=255)),
                ("version", models.CharField(blank=True, max_length=255)),
                ("session_id", models.CharField(blank=True, max_length=255)),
                ("parent_uid", models.CharField(blank=True, max_length=32)),
                ("manifest_uid", models.CharField(blank=True, max_length=32)),
                ("routing_id", models.CharField(blank=True, max_length=255)),
                ("error_preview", models.TextField(blank=True, help_text="The trace's error, else the failed tool's.")),
                ("input_preview", models.TextField(blank=True)),
                ("output_preview", models.TextField(blank=True)),
                (
                    "agent",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="traces",
                        to="agents.agent",
                    ),
                ),
                (
                    "workspace",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="traces",
                        to="accounts.workspace",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Body",
            fields=[
                (
                    "trace",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="traces.trace",
                    ),
                ),
                ("format", models.SmallIntegerField()),
                ("data", models.BinaryField()),
            ],
        ),
        migrations.AddIndex(
            model_name="trace",
            index=models.Index(fields=["workspace", "start_us", "id"], name="trace_by_time"),
        ),
        migrations.AddIndex(
            model_name="trace",
            index=models.Index(fields=["agent", "start_us", "id"], name="trace_by_agent"),
        ),
        migrations.AddIndex(
            model_name="trace",
            index=models.Index(
                condition=models.Q(("is_unusual", True)),
                fields=[
                    "agent",
                    "start_us",
                    "id",
                    "status",
                    "verdict",
                    "compat_status",
                    "areas_failed",
                    "is_failure",
                    "disputed",
                    "is_evaluation",
                    "environment",
                ],
                name="trace_unusual",
            ),
        ),
        migrations.AddIndex(
            model_name="trace",
            index=models.Index(
                condition=models.Q(("is_failure", True)), fields=["workspace", "start_us", "id"], name="trace_failures"
            ),
        ),
        migrations.AddIndex(
            model_name="trace",
            index=models.Index(
                condition=models.Q(("verdict", "review")), fields=["workspace", "start_us", "id"], name="trace_review"
            ),
        ),
        migrations.AddIndex(
            model_name="trace",
            index=models.Index(
                condition=models.Q(("disputed", True)), fields=["workspace", "start_us", "id"], name="trace_disputed"
            ),
        ),
        migrations.AddIndex(
            model_name="trace",
            index=models.Index(
                condition=models.Q(("session_id", ""), _negated=True),
                fields=["workspace", "session_id", "start_us", "id"],
                name="trace_by_session",
            ),
        ),
        migrations.AddIndex(
            model_name="trace",
            index=models.Index(
                condition=models.Q(("parent_uid", ""), _negated=True),
                fields=["workspace", "parent_uid", "start_us", "id"],
                name="trace_by_parent",
            ),
        ),
        migrations.AddIndex(
            model_name="trace",
            index=models.Index(
                condition=models.Q(("manifest_uid", ""), _negated=True),
                fields=["workspace", "manifest_uid", "start_us", "id"],
                name="trace_by_manifest",
            ),
        ),
        migrations.AddConstraint(
            model_name="trace",
            constraint=models.UniqueConstraint(fields=("workspace", "uid"), name="trace_uid_once"),
        ),
        migrations.CreateModel(
            name="JoinedTrace",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("uid", models.CharField(max_length=32)),
                (
                    "trace",
                    models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name="+", to="traces.trace"),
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
                "constraints": [models.UniqueConstraint(fields=("workspace", "uid"), name="joined_trace_once")],
            },
        ),
    ]
