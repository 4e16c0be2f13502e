package cache

// Why a request's outcome is Failed.
var (
	ProviderFailed = define("provider_failed", Advice{
		Explanation: "The provider could not be reached, ran out of time, broke off its reply or answered with a 5xx status.",
		Remedy:      "See the provider's health for its last error. Expired answers can stand in while it is down.",
		Setting:     "REPRISE_STALE_IF_ERROR=1h",
	})
	ProviderRefused = define("provider_refused", Advice{
		Explanation: "The provider refused the request: for its key, a rate limit, or something in its body.",
		Remedy:      "The client got the provider's own message, and the log has the status.",
	})
	ClientGone = define("client_gone", Advice{
		Explanation: "The client hung up before the provider's reply began.",
		Remedy:      "If it is frequent, the provider is slower than the client's timeout.",
	})
)
