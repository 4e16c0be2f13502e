package prefix

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
)

// Profile names the way an upstream caches prompts. The zero value is Generic.
type Profile uint8

// The profiles. Generic is an upstream about which nothing is known.
const (
	Generic Profile = iota
	OpenAI
	Azure
	Anthropic
	OpenRouter
	DeepSeek
	Gemini
	VLLM
	LlamaCpp
)

var profileNames = []string{
	Generic: "generic", OpenAI: "openai", Azure: "azure", Anthropic: "anthropic", OpenRouter: "openrouter",
	DeepSeek: "deepseek", Gemini: "gemini", VLLM: "vllm", LlamaCpp: "llamacpp",
}

// profileDomains lists the hosted providers. A port says too little about a
// self-hosted server, so those profiles are only ever chosen by name.
var profileDomains = map[string]Profile{
	"api.openai.com":                    OpenAI,
	"openai.azure.com":                  Azure,
	"cognitiveservices.azure.com":       Azure,
	"services.ai.azure.com":             Azure,
	"api.cognitive.microsoft.com":       Azure,
	"azure-api.net":                     Azure,
	"azure.us":                          Azure,
	"azure.cn":                          Azure,
	"api.anthropic.com":                 Anthropic,
	"openrouter.ai":                     OpenRouter,
	"api.deepseek.com":                  DeepSeek,
	"generativelanguage.googleapis.com": Gemini,
}

// ParseProfile returns the profile of that name.
func ParseProfile(name string) (Profile, error) {
	i := slices.Index(profileNames, name)
	if i < 0 {
		return Generic, fmt.Errorf("unknown profile %q: want one of %s", name, strings.Join(profileNames, ", "))
	}
	return Profile(i), nil
}

// Detect returns the profile of an upstream, or Generic for an unknown host.
func Detect(upstream *url.URL) Profile {
	host := strings.TrimSuffix(strings.ToLower(upstream.Hostname()), ".")
	for host != "" {
		if profile, ok := profileDomains[host]; ok {
			return profile
		}
		_, host, _ = strings.Cut(host, ".")
	}
	return Generic
}

// String returns the name that ParseProfile reads.
func (p Profile) String() string { return profileNames[p] }

// AllowsStreamUsage reports whether a stream may be asked for its usage.
func (p Profile) AllowsStreamUsage() bool { return p != Generic }
