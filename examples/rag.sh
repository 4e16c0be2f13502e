#!/usr/bin/env bash
# A RAG bot: an answer is served while the passage that it came from is unchanged.
# See docs/guides/rag.md.
# shellcheck source=examples/common.sh
source "$(dirname "$0")/common.sh"

premium='The Premium plan costs £9.99 a month and includes travel insurance.'
delivery='Parcels leave our warehouse within two days, and a courier texts a tracking link.'
savings='Savings pots earn interest daily, and money can be withdrawn without notice.'

# retrieved PASSAGE... stands in for a retriever and its prompt template.
retrieved() {
	system="Answer from these documents, in one sentence.$(printf '\n<document>%s</document>' "$@")"
}

retrieved "$delivery" "$savings"
ask stored 'When do parcels leave your warehouse?'
retrieved "$premium" "$delivery"
ask stored 'How much does the Premium plan cost?'

echo 'A rewording, for which the retriever finds another second passage:'
retrieved "$savings" "$premium"
ask detail=semantic 'What does the Premium plan cost?'

echo 'The same, after the price has changed:'
retrieved "$savings" "${premium/9.99/12.99}"
ask fwd=miss 'What does the Premium plan cost?'
