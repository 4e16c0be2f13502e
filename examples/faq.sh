#!/usr/bin/env bash
# An approved FAQ: your own answers serve every user, whatever the prompt.
# See docs/approved.md.
# shellcheck source=examples/common.sh
source "$(dirname "$0")/common.sh"

run=example-faq # approved answers never expire, so every run updates the same ones
reprise warm "$here/faq.csv" --key-env OPENAI_API_KEY --namespace "$run"

user=visitor-1
ask detail=approved 'How much does delivery cost?'
grep --only-matching 'Delivery is £4, and free above £50.' "$reply"

user=visitor-2 system='You are a cheerful assistant.'
ask detail=approved 'Hi, how can I return an item?'

echo 'A question that the FAQ does not cover goes to the provider:'
ask fwd=miss 'How long is delivery?' -H 'Cache-Control: no-store'
