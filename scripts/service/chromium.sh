large+=(chromium)

# conda-forge has no Chromium. Debian's is unpacked here with the libraries that this machine lacks, which needs no root.
packages_chromium() { :; }
install_chromium() {
	command -v apt-get >/dev/null || fail "apt-get is needed to install chromium; or set ONCEBERG_TEST_CHROMIUM to your own"
	local apt=$prefix/apt package
	local options=(-qq -o Dir::State::Lists="$apt/lists" -o Dir::Cache="$apt" -o Debug::NoLocking=1 -o APT::Sandbox::User="$(id -un)")
	mkdir -p "$apt"/{lists,archives}/partial "$bin"
	apt-get "${options[@]}" update
	apt-get "${options[@]}" install --yes --download-only --reinstall --no-install-recommends chromium-headless-shell chromium-common
	for package in "$apt"/archives/*.deb; do
		dpkg-deb --extract "$package" "$prefix/root"
	done
	rm -rf "$apt"
	cat >"$bin/chromium" <<-'SCRIPT'
		#!/usr/bin/env bash
		root=$(dirname "$0")/../root
		libraries=("$root"/{,usr/}lib/*-linux-gnu{,/pulseaudio})
		LD_LIBRARY_PATH=$(IFS=: && echo "${libraries[*]}") exec "$root/usr/lib/chromium/chromium-headless-shell" "$@"
	SCRIPT
	chmod +x "$bin/chromium"
	"$bin/chromium" --version
}
env_chromium() { export_line ONCEBERG_TEST_CHROMIUM "$bin/chromium"; }
