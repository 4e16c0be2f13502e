package doctor

import "strings"

// replicas reports what the servers that share a Redis do not share besides.
func (e *examination) replicas() Check {
	const fix = "Give all replicas the same REPRISE_SESSION_DB, on MySQL or PostgreSQL, and the same REPRISE_QDRANT_URL."
	if e.health != nil {
		return verdict("replicas", e.reported("replicas"), "none on this Redis has another session database or index", fix)
	}
	var missing []string
	if db := string(e.cfg.SessionDB); db == "" || db == "memory" || strings.HasPrefix(db, "sqlite:") {
		missing = append(missing, "a session database server in REPRISE_SESSION_DB")
	}
	if !e.cfg.QdrantURL.IsSet() && !e.cfg.SimilarityThreshold.Off {
		missing = append(missing, "REPRISE_QDRANT_URL")
	}
	if len(missing) > 0 {
		return Check{"replicas", Warning, "a second server on this Redis would need " + strings.Join(missing, " and "), fix}
	}
	return Check{Name: "replicas", Status: OK, Detail: "these settings can be shared"}
}
