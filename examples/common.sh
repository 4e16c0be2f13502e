# shellcheck shell=bash
# What the examples share. They need curl, a running Reprise and OPENAI_API_KEY.
set -euo pipefail

: "${OPENAI_API_KEY:?set it to your key for the provider}"
BASE_URL=${BASE_URL:-http://127.0.0.1:8080/v1}
MODEL=${MODEL:-gpt-5.4-mini}

here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
PATH=$PATH:$here/..:$here/../bin # where an archive and a clone have the reprise command

# Each run has a namespace of its own, so it starts empty and meets no real traffic.
run=example-$(date +%s)-$$
reply=$(mktemp)
trap 'rm -f "$reply"' EXIT

# json TEXT prints TEXT as a JSON string.
json() {
	local text=${1//\\/\\\\}
	text=${text//\"/\\\"}
	printf '"%s"' "${text//$'\n'/\\n}"
}

# ask EXPECTED QUESTION [CURL OPTION]... sends a chat request with $system and $user,
# prints its Cache-Status, and stops the example unless that holds EXPECTED.
ask() {
	local expected=$1 question=$2 status
	shift 2
	curl --silent --show-error --include --output "$reply" "$BASE_URL/chat/completions" "$@" \
		-H "Authorization: Bearer $OPENAI_API_KEY" -H 'Content-Type: application/json' \
		-H "Reprise-Namespace: $run" --data-binary @- <<-JSON
			{"model": $(json "$MODEL"), ${user:+\"user\": $(json "$user"),} "messages": [
			  {"role": "system", "content": $(json "${system:-You are the help desk of an online shop.}")},
			  {"role": "user", "content": $(json "$question")}]}
		JSON
	status=$(grep -i '^cache-status: Reprise' "$reply" | cut -d' ' -f3- | tr -d '\r') || true
	printf '%-56s %s\n' "${user:+$user: }$question" "$status"
	if [[ $status != *"$expected"* ]]; then
		printf '\nExpected "%s". The reply was:\n\n' "$expected" >&2
		cat "$reply" >&2
		exit 1
	fi
}
