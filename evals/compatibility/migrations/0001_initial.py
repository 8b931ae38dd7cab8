import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("agents", "0001_initial"),
        ("jobs", "0001_initial"),
        ("traces", "0002_search"),
    ]

    operations = [
        migrations.CreateModel(
            name="Target",
            fields=[
                (
                    "agent",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="agents.agent",
                    ),
                ),
                (
                    "finished_at",
                    models.DateTimeField(help_text="When every trace had been held against `scored`.", null=True),
                ),
                (
                    "job",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="+", to="jobs.job"
                    ),
                ),
                (
                    "pinned",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="+", to="agents.version"
                    ),
                ),
                (
                    "scored",
                    models.ForeignKey(
                        help_text="Scoring began for it.",
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="agents.version",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Override",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("verdict", models.CharField(max_length=6)),
                ("author", models.TextField()),
                ("set_at", models.DateTimeField(auto_now=True)),
                (
                    "trace",
                    models.ForeignKey(
                        db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name="+", to="traces.trace"
                    ),
                ),
                (
                    "version",
                    models.ForeignKey(
                        help_text="Null: no manifest.",
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="agents.version",
                    ),
                ),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("trace", "version"), name="override_once")],
            },
        ),
    ]
