package prefix

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/reprise-proxy/reprise/llm/anthropic"
)

func billingLine(n int) string {
	return fmt.Sprintf("x-anthropic-billing-header: cc_version=2.1.80.a%d; cc_entrypoint=cli; cch=9f3a%d;", n, n)
}

// claudeCode returns a request with the given system blocks before its own.
func claudeCode(blocks string) string {
	return `{"model":"m","max_tokens":9,"system":[` + blocks + `{"type":"text","text":"Be kind.","cache_control":{"type":"ephemeral"}}],` +
		`"messages":[{"role":"user","content":"Hi"}]}`
}

func TestClaudeCodesBillingHeaderReachesOnlyAnthropic(t *testing.T) {
	for profile := range Profile(len(profileNames)) {
		r := newRig(t, anthropic.Format{}, Options{Profile: profile})
		body := []byte(claudeCode(`{"type":"text","text":"` + billingLine(1) + `"},`))
		got := r.sendBody(body)
		if profile == Anthropic {
			assert.True(t, got.unchanged())
			continue
		}
		assert.Equal(t, claudeCode(""), string(got.Body), profile)
		report := Explain(r.planner.options, []Sample{{"a.json", mustParse(t, r.format, body)}})
		assert.Contains(t, report.String(), "Leaves out Claude Code's billing header")

		// A gateway in front of Anthropic may insist on it.
		assert.Equal(t, body, r.encode(got.plan.WithoutAdditions()).Body)
		r.planner.Refused(r.tenant, "m")
		assert.True(t, r.sendBody(body).unchanged())
	}
}

func TestABillingHeaderThatWasJoinedToTheSystemPromptIsLeftOut(t *testing.T) {
	eachFormat(t, Options{}, func(t *testing.T, r *rig) {
		for n, gap := range []string{"", "\n", "\n\n"} {
			assert.Equal(t, policy, r.send(prompt{system: billingLine(n) + gap + policy, turns: []string{"Hi"}}).text(0))
		}
		assert.Equal(t, join(policy, clockAt(1)), r.send(prompt{system: join(billingLine(1), clockAt(1), policy), turns: []string{"Hi"}}).text(0))
		assert.Equal(t, "Hi", r.send(prompt{system: billingLine(1), turns: []string{"Hi"}}).text(0))
		for _, system := range []string{"Explain " + billingLine(1), "x-anthropic-billing-header: is what?"} {
			assert.True(t, r.send(prompt{system: system, turns: []string{billingLine(1)}}).unchanged(), system)
		}
	})
}
