// Package mask replaces secrets and card numbers in JSON.
package mask

import (
	"bytes"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"regexp"
	"slices"
	"strings"
)

const maskedSecret, maskedCard = "[secret]", "[card]"

// lenient reads what providers accept.
var lenient = json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))

const secretNames = `pass(?:word|wd|phrase)|kata sandi|パスワード|secret(?:[_ -]?(?:access[_ -]?)?key)?|api[_ -]?key|(?:access|auth|refresh)[_ -]?token`

var (
	// secretForms are credentials that can be told by their look.
	secretForms = regexp.MustCompile(strings.Join([]string{
		`-----BEGIN [A-Z ]*PRIVATE KEY-----(?s:.*?)(?:-----END [A-Z ]*PRIVATE KEY-----|$)`,
		`\b(?:sk|rk)[-_][\w-]{16,}`,
		`\b(?:gh[pousr]_|github_pat_|glpat-|hf_|xox[abprs]-|AIza)[\w-]{20,}`,
		`\b(?:AKIA|ASIA)[A-Z0-9]{16}\b`,
	}, "|"))
	// webToken is apart because among the others it could take quadratic time.
	webToken = regexp.MustCompile(`\beyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*`)
	// secretLabels are told by what precedes them, which the first group keeps.
	secretLabels = regexp.MustCompile(`(?i)((?:` + secretNames + `)["']?\s*[:=：]\s*["']?)[^\s"',;]{4,}` +
		`|(\bbearer\s+)[\w.~+/=-]{16,}|(://[^\s:/@]+:)[^\s/@]+(@)`)
	secretMember = regexp.MustCompile(`(?i)(?:` + secretNames + `)$`)
	digitRun     = regexp.MustCompile(`[0-9０-９](?:[ \x{a0}\x{3000}－-]?[0-9０-９]){12,}`)
	digitGroup   = regexp.MustCompile(`[0-9０-９]+`)
)

// opaqueMembers hold ids, names, addresses of attachments and encoded data.
// A provider would refuse every later prompt if they were changed.
var opaqueMembers = []string{
	"id", "call_id", "tool_call_id", "tool_use_id", "signature", "thought_signature", "encrypted_content", "file_data", "digest",
	"name", "file_id", "url", "image_url", "file_url",
}

// JSON masks the values of a message or a response, and leaves its other bytes alone.
func JSON(data []byte) []byte { return maskJSON(data, envelope) }

// JSON may stand in a string of other JSON. The outermost is the format's
// envelope, and only its members are opaque. Writing a level again doubles the
// escapes within it, so past maxEmbedding a string is masked as plain text.
const envelope, maxEmbedding = 0, 4

// maskJSON masks a JSON text that stands within level others.
func maskJSON(data []byte, level int) []byte {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(data), lenient)
	var out []byte
	var member string
	copied := 0
	for kind := decoder.PeekKind(); kind != 0; kind = decoder.PeekKind() {
		parent, position := decoder.StackIndex(decoder.StackDepth())
		if parent != '{' || position%2 == 0 {
			member = ""
		}
		// Some formats write a call's arguments as an object.
		isArguments := level == envelope && kind == '{' && member == "input"
		if kind != '"' && kind != '0' && !isArguments {
			if _, err := decoder.ReadToken(); err != nil {
				break
			}
			continue
		}
		raw, err := decoder.ReadValue()
		if err != nil {
			break
		}
		masked := raw
		switch {
		case parent == '{' && position%2 == 0:
			member = unquote(raw)
		case isArguments:
			masked = maskJSON(raw, level+1)
		case kind == '"' || !bytes.ContainsAny(raw, ".eE"):
			text := unquote(raw)
			if changed := maskValue(member, text, level); changed != text {
				masked, _ = jsontext.AppendQuote(nil, changed) // invalid UTF-8 is replaced
			}
		}
		if !bytes.Equal(masked, raw) {
			end := int(decoder.InputOffset())
			out, copied = append(append(out, data[copied:end-len(raw)]...), masked...), end
		}
	}
	if out == nil {
		return data
	}
	return append(out, data[copied:]...)
}

// unquote returns the text of a JSON string or number.
func unquote(raw jsontext.Value) string {
	if raw.Kind() == '"' {
		raw, _ = jsontext.AppendUnquote(nil, raw) // invalid UTF-8 is replaced
	}
	return string(raw)
}

func maskValue(member, text string, level int) string {
	encoded := !strings.ContainsAny(text, " \n") && (strings.HasPrefix(text, "data:") || member == "data" && len(text) > 64)
	switch {
	case level == envelope && (slices.Contains(opaqueMembers, member) || encoded):
		return text
	case text != "" && secretMember.MatchString(member):
		return maskedSecret
	case level < maxEmbedding && isStructured(jsontext.Value(text).Kind()) && jsontext.Value(text).IsValid(lenient):
		// A call's arguments and results must stay JSON.
		return string(maskJSON([]byte(text), level+1))
	}
	text = secretForms.ReplaceAllLiteralString(webToken.ReplaceAllLiteralString(text, maskedSecret), maskedSecret)
	text = secretLabels.ReplaceAllString(text, "${1}${2}${3}"+maskedSecret+"${4}")
	return digitRun.ReplaceAllStringFunc(text, maskCards)
}

func isStructured(kind jsontext.Kind) bool { return kind == '{' || kind == '[' }

// maskCards masks the card numbers in a run of groups of digits. An expiry
// date or another card may follow in the same run.
func maskCards(run string) string {
	groups := digitGroup.FindAllStringIndex(run, -1)
	var out strings.Builder
	copied := 0
	for first := 0; first < len(groups); first++ {
		var digits []int
		for last := first; last < len(groups) && len(digits) <= maxCardDigits; last++ {
			for _, r := range run[groups[last][0]:groups[last][1]] {
				digits = append(digits, int(r&0xf)) // of ASCII and full-width digits alike
			}
			if isCard(digits) {
				out.WriteString(run[copied:groups[first][0]] + maskedCard)
				copied, first = groups[last][1], last
				break
			}
		}
	}
	return out.String() + run[copied:]
}

const minCardDigits, maxCardDigits = 13, 19

// isCard checks the length, the issuers' range and the Luhn sum.
func isCard(digits []int) bool {
	if len(digits) < minCardDigits || len(digits) > maxCardDigits || digits[0] < 2 || digits[0] > 6 {
		return false
	}
	sum := 0
	for i, digit := range digits {
		if (len(digits)-i)%2 == 0 {
			digit = digit*2/10 + digit*2%10
		}
		sum += digit
	}
	return sum%10 == 0
}
