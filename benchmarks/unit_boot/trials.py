"""What is done to the emulated unit. Each step raises if the unit does not come through it."""

import json
import re
import shlex
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from urllib.parse import urlsplit

from benchmarks.harness import Figure
from benchmarks.unit_boot import image
from benchmarks.unit_boot.machine import BROKER, PIR_PIN, Machine
from tests.device.unit.fake_pi import SPEED_M_S
from tests.services import Server

SERVICE = "wildspeed-unit"
STATE = "/var/lib/wildspeed"
SAVED_IDS = f"""grep -rhoP '^{{"kind":"passage","id":"\\K\\w+' --include='*.jsonl' {STATE}"""
UPTIME_S = "$(cut -d. -f1 /proc/uptime)"
# Until then the sensor is warming up, and vision triggers.
WARM_S = 62


class Unit(Machine):
    """A new copy of the image, enrolled with the server."""

    def __init__(self, name: str, folder: Path, server: Server) -> None:
        super().__init__(folder, image.overlay(folder, name), urlsplit(server.broker).port)
        self.name, self.folder, self.server = name, folder, server
        settings = server.enrol(name).read_text().replace(server.broker, BROKER)
        self.settings = f"{settings}fps = {image.FPS}\npir_pin = {PIR_PIN}\nbattery_clock = true\n"

    def __enter__(self) -> "Unit":
        return self

    def __exit__(self, *_) -> None:
        self.cut_power()

    def boot(self, **options) -> None:
        self.start(**options)
        self.await_shell()
        self.run("systemctl is-system-running --wait", check=False)

    def install(self, checkout: str) -> None:
        self.run(f"printf '%s\\n' {shlex.join(self.settings.splitlines())} >/root/unit.toml")
        self.run(f"/mnt/{checkout}/systemd/install.sh unit /root/unit.toml /mnt/calibration.json")

    def await_service(self) -> None:
        self.wait_until(f"systemctl is-active --quiet {SERVICE}")
        self.run("sleep 5")

    def await_warm_sensor(self) -> None:
        self.wait_until(f"(( {UPTIME_S} > {WARM_S} ))")

    def service(self, name: str) -> str:
        return self.run(f"systemctl show --value --property {name} {SERVICE}")

    def release_fox(self) -> None:
        """The PIR sensor fires a second after it appears. Returns while it is still in view."""
        self.run(f"t=$(( {UPTIME_S} + 1 )); echo $t >/run/fox")
        self.run(f"while (( {UPTIME_S} <= t )); do sleep 0.1; done")
        self.set_pir(high=True)
        self.run("sleep 1")
        self.set_pir(high=False)

    def saved_ids(self) -> list[str]:
        return sorted(self.run(SAVED_IDS, check=False).split())

    def passages(self) -> list[dict[str, str]]:
        return [row for row in self.server.passages() if row["deployment"] == self.name]

    def save_fox(self) -> None:
        count = len(self.saved_ids())
        self.release_fox()
        self.wait_until(f"(( $({SAVED_IDS} | wc -l) > {count} ))", 60)

    def await_server(self, condition) -> None:
        for _ in range(100):
            if condition():
                return
            self.run("sleep 2")
        raise AssertionError(f"The server has {self.passages()}, and the card {self.saved_ids()}.")

    def audit(self, step: str, foxes: int) -> Figure:
        """The server must come to hold each of the card's passages once, at the right speed."""
        saved = self.saved_ids()
        self.await_server(lambda: sorted(row["passage_id"] for row in self.passages()) == saved)
        speeds_m_s = [float(row["speed_m_s"]) for row in self.passages() if row["status"] == "ok"]
        assert len(saved) == len(speeds_m_s) == foxes, self.passages()
        assert all(abs(speed_m_s / SPEED_M_S - 1) < 0.1 for speed_m_s in speeds_m_s), speeds_m_s
        return Figure(f"{step}: passages on the server", len(speeds_m_s), "", target=str(foxes))

    def faults(self) -> str:
        units = self.server.http.get("/api/units").json()["units"]
        return str(next(unit for unit in units if unit["name"] == self.name))

    def admits_late_camera(self) -> bool:
        """Whether the service could open a video device whose driver loads after it has started."""
        group = f"/sys/fs/cgroup/system.slice/{SERVICE}.service/cgroup.procs"
        self.run("modprobe vivid node_types=1 && udevadm settle")
        return not self.run(f"sh -c 'echo $$ >{group}; : </dev/video0'", check=False)

    def install_size_mb(self) -> float:
        return int(self.run("du -sB1 /opt").split()[0]) / 1e6


def install_and_reboot(unit: Unit) -> Iterator[Figure]:
    unit.boot()
    unit.install("now")
    yield Figure("The install, in /opt", unit.install_size_mb(), "MB", target="≤ 350 MB")
    unit.send("reboot")
    unit.await_shell()
    unit.await_service()
    unit.await_warm_sensor()
    unit.save_fox()
    yield unit.audit("Installed and rebooted", 1)
    (fox,) = unit.passages()
    # It is at -17° when the sensor fires, and is first seen at -21° or further out.
    assert fox["time_trusted"] == "true" and float(fox["first_angle_deg"]) > -19, fox
    assert unit.service("NRestarts") == "0" and unit.admits_late_camera()
    status = unit.run(f"grep VmHWM /proc/{unit.service('MainPID')}/status")
    yield Figure("Most resident", int(status.split()[1]) / 1000, "MB", target="≤ 150 MB")


def fill_the_disk(unit: Unit) -> Iterator[Figure]:
    before = len(unit.saved_ids())
    unit.run("fallocate -l 10G /filler; cat /dev/zero >/filler-2; sync", check=False)
    # What the unit frees, by dropping its pictures and its reserve, is taken as well.
    unit.run("sleep 22; cat /dev/zero >>/filler-2", check=False)
    unit.release_fox()
    unit.wait_until(f"journalctl -b -u {SERVICE} | grep -q 'Records wait in memory'", 60)
    unit.run("rm /filler /filler-2")
    unit.wait_until(f"(( $({SAVED_IDS} | wc -l) > {before} ))", 60)
    yield unit.audit("A fox while the disk was full", before + 1)


def hang_the_process(unit: Unit) -> Iterator[Figure]:
    """It comes back to a GPIO chip with another number, as after a Pi 5's kernel upgrade."""
    before, restarts = len(unit.saved_ids()), int(unit.service("NRestarts"))
    unit.run(f"mv /dev/gpiochip0 /dev/gpiochip15; kill -STOP {unit.service('MainPID')}")
    unit.wait_until(f"(( $(systemctl show --value -p NRestarts {SERVICE}) > {restarts} ))")
    unit.await_service()
    unit.save_fox()
    yield unit.audit("Hung, and restarted by the watchdog", before + 1)
    assert "GPIO" not in unit.faults(), unit.faults()


def cut_the_power_and_step_the_clock(unit: Unit) -> Iterator[Figure]:
    """The hardware clock's battery is flat, so the machine wakes at its last saved date."""
    before = unit.saved_ids()
    unit.release_fox()
    unit.cut_power()
    unit.boot(clock="2000-01-01")
    unit.await_service()
    assert unit.saved_ids() == before and int(unit.run("date +%Y")) >= 2026
    unit.save_fox()
    yield unit.audit("Power cut in a burst", len(before) + 1)
    (guessed,) = (row for row in unit.passages() if row["time_trusted"] == "false")
    assert "lost its time" in unit.faults(), unit.faults()

    date = datetime.now(UTC) + timedelta(days=30)
    server = f"/mnt/now/benchmarks/unit_boot/guest/time_server.py {date.timestamp()}"
    unit.run(f"systemd-run python3 {server}; sleep 2; systemctl restart systemd-timesyncd")
    unit.await_server(lambda: all(row["time_trusted"] == "true" for row in unit.passages()))
    (dated,) = (row for row in unit.passages() if row["passage_id"] == guessed["passage_id"])
    assert timedelta(0) < date - datetime.fromisoformat(dated["start"]) < timedelta(minutes=5)
    assert dated["speed_m_s"] == guessed["speed_m_s"]
    yield unit.audit("Clock stepped by 30 days, and the passage dated again", len(before) + 1)


def check_from_a_private_home(unit: Unit) -> Iterator[Figure]:
    unit.run(f"systemctl stop {SERVICE}")
    unit.await_warm_sensor()
    command = "sudo -u wildspeed wildspeed check --wait 5 --photo /tmp/view.jpg"
    report = unit.run(f"(cd /home/pi && {command} | cat)")
    statuses = dict(re.findall(r"(?m)^(\w+) +(ok|warning|failed) ", report))
    assert "Permission" not in report and statuses["photo"] == statuses["broker"] == "ok", report
    assert "No pulse" in report, report
    yield Figure("Parts that `check` tried, from a private home", len(statuses), "", target="7")


def upgrade(unit: Unit) -> Iterator[Figure]:
    """From the release, with a passage still in its outbox."""
    unit.boot()
    # As Raspberry Pi OS does. Without it, the release finds no pins and restarts for ever.
    unit.run("ln -s gpiochip0 /dev/gpiochip4")
    unit.install("earlier")
    unit.run("networkctl down $(ls /sys/class/net | grep -v lo)")
    unit.await_service()
    unit.save_fox()
    assert not unit.passages()
    yield Figure("The release admits a late camera driver", int(unit.admits_late_camera()), "")
    unit.run("/mnt/now/systemd/install.sh unit")
    unit.run("networkctl up $(ls /sys/class/net | grep -v lo)")
    unit.await_service()
    unit.save_fox()
    yield unit.audit("Upgraded, with a passage waiting", 2)
    yield Figure("The install after the upgrade", unit.install_size_mb(), "MB", target="≤ 350 MB")


def track_on_arm(unit: Unit) -> Iterator[Figure]:
    unit.run(f"systemctl stop {SERVICE}")
    program = "/opt/wildspeed/bin/python /mnt/now/benchmarks/unit_boot/guest/track.py"
    arm = json.loads(unit.run(f"{program} /mnt/clips").splitlines()[-1])
    host = json.loads((unit.folder / image.HOST_PASSAGES).read_bytes())
    for clip in sorted({clip for clip, _, _ in host.values()}):
        ours = {key: row for key, row in host.items() if row[0] == clip}
        same = [key for key, row in ours.items() if arm.get(key, [])[:2] == row[:2]]
        extra = sum(row[0] == clip and key not in same for key, row in arm.items())
        name = f"Tracker on Arm, {clip}: of the host's {len(ours)} passages"
        yield Figure(f"{name}, different", max(len(ours) - len(same), extra), "", target="0")
        gaps = [abs(arm[key][2] / host[key][2] - 1) for key in same if host[key][2]]
        yield Figure(f"{name}, worst speed", 100 * max(gaps), "%", target="≤ 0.5%")


def hang_the_kernel(unit: Unit) -> Iterator[Figure]:
    before = len(unit.saved_ids())
    unit.send("echo 0 >/proc/sys/kernel/panic; echo c >/proc/sysrq-trigger")
    unit.await_shell()
    unit.await_service()
    unit.save_fox()
    yield unit.audit("Kernel hung, and reset by the hardware watchdog", before + 1)


# Each begins with a new machine.
TRIALS = {
    "new": (
        *(install_and_reboot, fill_the_disk, hang_the_process),
        *(cut_the_power_and_step_the_clock, check_from_a_private_home),
    ),
    "upgraded": (upgrade, hang_the_kernel, track_on_arm),
}
