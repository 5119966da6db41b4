import configparser
import os
import shlex
import subprocess
import sys
import textwrap
import tomllib
from importlib.metadata import packages_distributions

import pytest
from packaging.requirements import Requirement

from tests.documented import ROOT
from tests.services import find_program
from wildspeed_device.unit import INSTALLED_STATE, INSTALLED_UNIT_FILE
from wildspeed_device.unit.capture import daemon

SERVICES = ["wildspeed-unit.service", "wildspeed-server.service"]


def analyze(*arguments):
    command = [find_program("systemd-analyze"), *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True)


def verify(folder, name, text):
    """The program must exist, and a misspelt key passes unless errors are made to count."""
    (folder / name).write_text(text.replace("/opt/wildspeed/bin/wildspeed", sys.executable))
    return analyze("verify", "--recursive-errors=no", folder / name)


@pytest.mark.parametrize("name", SERVICES)
def test_systemd_accepts_the_service_and_would_notice_a_slip(tmp_path, name):
    text = (ROOT / "systemd" / name).read_text()
    result = verify(tmp_path, name, text)
    assert result.returncode == 0, result.stderr
    assert verify(tmp_path, name, text.replace("WatchdogSec", "WatchdogSecs")).returncode != 0


@pytest.mark.parametrize("name", SERVICES)
def test_the_exposure_score_is_at_most_3(name):
    result = analyze("security", "--offline=true", "--threshold=30", ROOT / "systemd" / name)
    assert result.returncode == 0, result.stdout


def test_the_units_service_suits_the_program_and_its_hardware():
    parser = configparser.ConfigParser(strict=False, interpolation=None)
    parser.read(ROOT / "systemd" / SERVICES[0])
    service = parser["Service"]
    options = ["capture", "--unit", str(INSTALLED_UNIT_FILE), "--state", str(INSTALLED_STATE)]
    assert shlex.split(service["ExecStart"])[1:] == options
    assert int(service["WatchdogSec"]) > daemon.GIVE_UP_S + daemon.PING_S
    assert service["WorkingDirectory"] == f"/run/{service['RuntimeDirectory']}"
    assert not {"privatedevices", "procsubset"} & set(service)
    # It waits for the camera's drivers, or its allow-list would lack them, and for nothing else.
    drivers = "modprobe@videodev.service modprobe@mc.service"
    assert parser["Unit"]["After"] == parser["Unit"]["Wants"] == drivers
    assert "requires" not in parser["Unit"]


def test_the_light_install_has_all_that_a_units_commands_load():
    program = """
        import sys
        before = set(sys.modules)
        import wildspeed_device.unit.capture.daemon, wildspeed_device.unit.checks.runner
        from wildspeed.cli import command
        command(["--help"], standalone_mode=False)
        print(*{name.partition(".")[0] for name in set(sys.modules) - before})
    """
    output = subprocess.check_output([sys.executable, "-c", textwrap.dedent(program)], text=True)
    owners = packages_distributions()
    loaded = {owners[name][0].lower() for name in output.splitlines()[-1].split() if name in owners}
    lines = (ROOT / "systemd" / "requirements-unit.txt").read_text().splitlines()
    listed = [line for line in lines if not line.startswith("#")]
    # Libraries load typing_extensions where they find it.
    assert loaded - {"wildspeed", "typing_extensions"} <= {line.split(">")[0] for line in listed}
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    needs = map(Requirement, [*project["dependencies"], *project["optional-dependencies"]["pi"]])
    pi = {"python_version": "3.13", "sys_platform": "linux", "platform_machine": "aarch64"}
    assert set(listed) <= {
        f"{need.name}{need.specifier}"
        for need in needs
        if not need.marker or need.marker.evaluate(pi)
    }


@pytest.mark.parametrize(
    ("arguments", "message"), [([], "give 'unit"), (["unit", "absent.toml"], "does not exist")]
)
def test_the_installer_refuses_bad_arguments_before_it_changes_anything(arguments, message):
    command = [ROOT / "systemd" / "install.sh", *arguments]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 2 and message in result.stderr


def test_the_installer_does_not_replace_settings_that_were_edited_on_the_unit(tmp_path):
    script = (ROOT / "systemd" / "install.sh").read_text()
    checks = script.partition('[ "$(id -u)"')[0].replace("/etc/wildspeed", str(tmp_path))
    given, installed = tmp_path / "ridge.toml", tmp_path / "unit.toml"
    given.write_text('name = "ridge"\n')
    os.utime(given, (0, 0))

    def check(settings):
        installed.write_text(settings)
        command = ["sh", "-c", checks, "install.sh", "unit", given]
        return subprocess.run(command, capture_output=True, text=True)

    assert check('name = "ridge"\n').returncode == 0
    assert "is newer" in check('name = "ridge"\nlamp_pin = 27\n').stderr
