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
            name="Bookmark",
            fields=[
                (
                    "workspace",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="run_bookmark",
                        serialize=False,
                        to="accounts.workspace",
                    ),
                ),
                ("last_trace", models.BigIntegerField()),
            ],
        ),
        migrations.CreateModel(
            name="Case",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("key", models.BigIntegerField(help_text="The same for repeats of a case, in any run.")),
                ("attempt", models.IntegerField()),
                ("outcome", models.CharField(max_length=7)),
                (
                    "scoring",
                    models.BooleanField(default=False, help_text="A check is still owed, so the outcome may change."),
                ),
                (
                    "joined",
                    models.BooleanField(
                        help_text="Whether the agent's spans joined it. Only the runner's cases.", null=True
                    ),
                ),
                (
                    "due",
                    models.BooleanField(
                        default=False, help_text="Its expectations must be held against its trace again."
                    ),
                ),
                (
                    "awaits_judge",
                    models.BooleanField(default=False, help_text="The judge has yet to answer its criteria."),
                ),
                ("facts", models.TextField(help_text="JSON of `evals.runs.facts.Facts`.")),
                (
                    "grades",
                    models.TextField(default="[]", help_text="JSON: the name, source and state of its trace's checks."),
                ),
                ("uid", models.CharField(help_text="The id that its trace has, or would have.", max_length=32)),
                ("name", models.CharField(max_length=255)),
                ("entry", models.CharField(blank=True, max_length=255)),
                ("own_reason", models.TextField(blank=True)),
                ("grade_reason", models.TextField(blank=True)),
                ("answer", models.TextField(blank=True)),
                (
                    "trace",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.CASCADE, related_name="cases", to="traces.trace"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="CaseBody",
            fields=[
                (
                    "case",
                    models.OneToOneField(
                        db_column="id",
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="body",
                        serialize=False,
                        to="runs.case",
                    ),
                ),
                ("result", models.BinaryField()),
                (
                    "attempt",
                    models.BinaryField(help_text="What the runner sent, from which the result follows.", null=True),
                ),
                (
                    "asked",
                    models.JSONField(help_text="The ids of the questions that the judge has been given.", null=True),
                ),
                (
                    "findings",
                    models.BinaryField(help_text="What is final of its expectations, the judge's answers included."),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Run",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "source",
                    models.CharField(
                        choices=[("runner", "decimal-web run"), ("pipecat", "Pipecat"), ("evaluate", "evaluate()")],
                        max_length=8,
                    ),
                ),
                (
                    "state",
                    models.CharField(
                        choices=[("running", "Running"), ("finished", "Finished"), ("stopped", "Stopped")],
                        default="running",
                        max_length=8,
                    ),
                ),
                ("label", models.CharField(blank=True, max_length=255)),
                ("setup", models.CharField(blank=True, help_text="What was run, in words.", max_length=255)),
                (
                    "fingerprint",
                    models.CharField(
                        blank=True, help_text="Of an imported file, or an evaluate() setup.", max_length=32
                    ),
                ),
                ("expected_cases", models.IntegerField(null=True)),
                (
                    "unread_lines",
                    models.IntegerField(default=0, help_text="Lines of an imported file that were not results."),
                ),
                ("started_us", models.BigIntegerField()),
                ("updated_us", models.BigIntegerField()),
                (
                    "agent",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="runs", to="agents.agent"
                    ),
                ),
                (
                    "workspace",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="runs", to="accounts.workspace"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Progress",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("received_us", models.BigIntegerField()),
                ("case", models.CharField(blank=True, max_length=255)),
                ("status", models.CharField(max_length=255)),
                ("turn", models.IntegerField(help_text="From 1; 0 before the first.")),
                ("event_name", models.TextField(blank=True)),
                ("text", models.TextField(blank=True)),
                (
                    "run",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="progress", to="runs.run"
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="case",
            name="run",
            field=models.ForeignKey(
                db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name="cases", to="runs.run"
            ),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(fields=["agent", "fingerprint"], name="run_by_fingerprint"),
        ),
        migrations.AddIndex(
            model_name="case",
            index=models.Index(fields=["run", "key", "outcome", "scoring"], name="case_by_key"),
        ),
        migrations.AddIndex(
            model_name="case",
            index=models.Index(condition=models.Q(("due", True)), fields=["id"], name="case_due"),
        ),
        migrations.AddIndex(
            model_name="case",
            index=models.Index(condition=models.Q(("awaits_judge", True)), fields=["id"], name="case_awaits_judge"),
        ),
        migrations.AddConstraint(
            model_name="case",
            constraint=models.UniqueConstraint(fields=("run", "uid"), name="case_once"),
        ),
    ]
