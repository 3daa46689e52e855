"""Put the binary into the wheel, and tag the wheel for the binary's platform.

Go builds it for this machine, unless ONCEBERG_WHEEL_BINARY names one. ONCEBERG_WHEEL_PLATFORM, such as darwin/arm64,
says that it is for another.
"""

import os
import platform
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

# The binary is static, so any C library will do. Go 1.26 needs macOS 12.
TAGS = {
    "linux/amd64": "manylinux_2_17_x86_64.musllinux_1_1_x86_64",
    "linux/arm64": "manylinux_2_17_aarch64.musllinux_1_1_aarch64",
    "darwin/amd64": "macosx_12_0_x86_64",
    "darwin/arm64": "macosx_12_0_arm64",
}
GO_ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64"}
IN_WHEEL = "onceberg/bin/onceberg"


def this_platform() -> str:
    machine = platform.machine()
    return f"{platform.system().lower()}/{GO_ARCHITECTURES.get(machine, machine)}"


class BinaryHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        target = os.environ.get("ONCEBERG_WHEEL_PLATFORM") or this_platform()
        if target not in TAGS:
            raise SystemExit(f"onceberg runs on {', '.join(TAGS)}, and not on {target}.")
        build_data["tag"] = f"py3-none-{TAGS[target]}"
        build_data["pure_python"] = False

        self.scratch = tempfile.TemporaryDirectory()
        if version == "editable":
            self.build(target, Path(self.root, "src", IN_WHEEL))
            return
        binary = os.environ.get("ONCEBERG_WHEEL_BINARY") or self.build(target, Path(self.scratch.name, "onceberg"))
        build_data["force_include"][str(binary)] = IN_WHEEL

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self.scratch.cleanup()

    def build(self, target: str, output: Path) -> Path:
        repository = Path(self.root).parent
        if not (repository / "go.mod").exists():
            raise SystemExit("Building onceberg needs its whole repository. Install from a clone, or from a wheel.")
        if not shutil.which("go"):
            raise SystemExit("Building onceberg needs Go 1.26 or later on PATH. Install Go, or install from a wheel.")
        system, architecture = target.split("/")
        environment = os.environ | {"CGO_ENABLED": "0", "GOOS": system, "GOARCH": architecture}
        linker_flags = f"-ldflags=-s -w -X main.version={self.metadata.version}"
        command = ["go", "build", "-buildvcs=false", linker_flags, "-o", str(output), "./cmd/onceberg"]
        subprocess.run(command, cwd=repository, env=environment, check=True)
        return output
