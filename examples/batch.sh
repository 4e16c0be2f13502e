#!/usr/bin/env bash
# A batch job: a second run pays for nothing, also from a saved file.
# See docs/guides/batch.md.
# shellcheck source=examples/common.sh
source "$(dirname "$0")/common.sh"

system='Classify the review as positive or negative.'
options=(-H 'Reprise-Match: exact' -H 'Reprise-TTL: 2592000' -H "Reprise-Tags: $run")
job() {
	for review in 'Arrived early and works well.' 'Broke on the second day.'; do
		ask "$1" "$review" "${options[@]}" "${@:2}"
	done
}

job stored
echo 'The second run, which may not call the provider:'
job detail=exact -H 'Cache-Control: only-if-cached'
echo 'A row that differs in one character is new:'
ask stored 'Arrived early and works well?' "${options[@]}"

echo 'Save the answers, remove them, and load them again:'
saved=$(mktemp -d)
trap 'rm -rf "$reply" "$saved"' EXIT
reprise export "$saved/cache.jsonl.gz"
reprise purge --tag "$run"
reprise import "$saved/cache.jsonl.gz"
job detail=exact -H 'Cache-Control: only-if-cached'
reprise purge --tag "$run"
