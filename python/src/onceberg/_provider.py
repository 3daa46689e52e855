"""What Airflow reads to find `@task.onceberg`. It imports nothing of Airflow's, which is still starting then."""


def provider_info() -> dict[str, object]:
    return {
        "package-name": "onceberg",
        "name": "onceberg",
        "description": "Write a task's rows into an Apache Iceberg table exactly once.",
        "task-decorators": [{"name": "onceberg", "class-name": "onceberg.airflow.onceberg_task"}],
    }
