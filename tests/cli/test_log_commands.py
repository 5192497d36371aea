"""Names never become commands of a CI runner."""

import re
from pathlib import Path

import pytest

from tests.runtime.support import create_classifier_text
from tests.support import format_layer

LOG_COMMAND = re.compile(r"^\s*::|##\[|##vso\[", re.MULTILINE)


@pytest.mark.parametrize("name", ["::error::x", "##[error]x", "##vso[task.complete]"])
@pytest.mark.parametrize(
    "arguments",
    [
        "net --print",
        "net --print --style lbann",
        "net --print --detail compact",
        "net -o - -f dot",
        "net -o - -f json",
        "net -o - -f mermaid",
        "net --focus missing",
        "diff old net",
        "diff old net -f markdown",
        "diff old net -f json",
        "run net --profile --debug-io all",
        "NAME",
    ],
)
def test_name_is_not_a_log_command(command, name, arguments):
    Path("old").write_text(create_classifier_text())
    Path("net").write_text(
        create_classifier_text(f'name: "{name}"', format_layer(name, "fully_connected { num_neurons: 2 }", "x"))
    )
    _, stdout, stderr = command(*arguments.replace("NAME", name).split())
    assert re.search("error|task", stdout + stderr)
    assert not LOG_COMMAND.search(stdout + stderr)
