#!/usr/bin/env bash
# A chat widget: named users share an answer once three of them were given it.
# See docs/guides/widget.md.
# shellcheck source=examples/common.sh
source "$(dirname "$0")/common.sh"

system='You are the help desk of an online shop. Answer in one sentence.
Passwords are reset under Settings, Security. You cannot see orders.'
common=(-H 'Reprise-Share: common')

for user in visitor-1 visitor-2 visitor-3; do
	ask stored 'How do I reset my password?' "${common[@]}"
done

echo 'A fourth visitor gets the common answer:'
user=visitor-4
ask detail=semantic 'Hi, how can I reset my password?' "${common[@]}"

echo 'What one visitor alone has asked stays theirs:'
ask stored 'Where is order 4172?' "${common[@]}"
ask detail=exact 'Where is order 4172?' "${common[@]}"
user=visitor-5
ask fwd=miss 'Where is order 4172?' "${common[@]}"
