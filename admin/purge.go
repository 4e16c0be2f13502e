package admin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/reprise-proxy/reprise/cache"
	"github.com/reprise-proxy/reprise/session"
)

// Selection picks the entries that meet every field that is present.
type Selection struct {
	Entry     *string `json:"entry,omitzero" doc:"An id, as in the Reprise-Entry header."`
	Tag       *string `json:"tag,omitzero"`
	User      *string `json:"user,omitzero" doc:"An end user's id, as clients send it."`
	Tenant    *string `json:"tenant,omitzero"`
	Model     *string `json:"model,omitzero"`
	Text      *string `json:"text,omitzero" doc:"Words that the question or the answer must all hold, or an entry's id."`
	OlderThan *string `json:"older_than,omitzero" doc:"A duration such as 90m, 24h or 7d."`
}

// selector refuses an empty field, such as a script's unset variable leaves,
// since skipping it would pick more than was meant.
func (in Selection) selector(now time.Time) (sel cache.Selector, err error) {
	value := func(name string, field *string) string {
		if field == nil {
			return ""
		}
		if strings.TrimSpace(*field) == "" {
			err = invalid("%s is empty; give it a value or leave it out", name)
		}
		return *field
	}
	sel = cache.Selector{
		Tag: value("tag", in.Tag), User: cache.UserDigest(value("user", in.User)),
		Tenant: value("tenant", in.Tenant), Model: value("model", in.Model), Text: strings.TrimSpace(value("text", in.Text)),
	}
	if id, notID := parseID(sel.Text); notID == nil && in.Entry == nil {
		sel.Key, sel.Text = id, ""
	}
	if in.Entry != nil && err == nil {
		sel.Key, err = parseID(*in.Entry)
	}
	if in.OlderThan != nil && err == nil {
		var age time.Duration
		age, err = parseDuration("the age", *in.OlderThan)
		sel.Before = now.Add(-age)
	}
	return sel, err
}

// PurgeRequest has either selectors or All.
type PurgeRequest struct {
	Selection
	All    bool `json:"all,omitzero" doc:"Needed to purge without a selector."`
	DryRun bool `json:"dry_run,omitzero" doc:"Count, and remove nothing."`
}

// Purged counts the entries that were removed, or would be.
type Purged struct {
	Entries   int    `json:"entries"`
	Approved  int    `json:"approved,omitzero" doc:"How many of the entries are approved."`
	Responses int    `json:"responses,omitzero" doc:"Stored Responses ids, which a purge of all, a tenant or an end user removes too."`
	Warning   string `json:"warning,omitzero"`
	DryRun    bool   `json:"dry_run"`
}

func (s *Server) purge(r *http.Request, in PurgeRequest) (Purged, error) {
	out := Purged{DryRun: in.DryRun}
	sel, err := in.selector(s.now())
	switch everything := sel == (cache.Selector{}); {
	case err != nil:
		return out, err
	case everything && !in.All:
		return out, invalid("name what to purge (entry, tag, user, tenant, model, text or age), or ask for all")
	case !everything && in.All:
		return out, invalid("ask either for all or for a selection, not both")
	}
	approved := sel
	approved.Pinned = true
	// The count is a courtesy: a store that cannot be read may still be purged.
	_ = s.cache.Scan(r.Context(), approved, func(*cache.Entry) error { out.Approved++; return nil })
	switch {
	case in.DryRun && in.All:
		var size cache.StoreStats
		size, err = s.cache.Store().Stats(r.Context())
		out.Entries = int(size.Entries)
	case in.DryRun:
		err = s.cache.Scan(r.Context(), sel, func(*cache.Entry) error { out.Entries++; return nil })
	default:
		out.Entries, err = s.remove(r.Context(), sel)
	}
	// Responses go last, or a hit could put an entry's text back among them.
	responsesErr := s.purgeResponses(r.Context(), in, &out)
	return out, errors.Join(err, responsesErr)
}

// purgeResponses does nothing for a selection that names more than an owner,
// since clients hold these ids.
func (s *Server) purgeResponses(ctx context.Context, in PurgeRequest, out *Purged) (err error) {
	if in.Selection != (Selection{Tenant: in.Tenant, User: in.User}) {
		return nil
	}
	sessions, owner := s.Proxy.Sessions, session.Owner{Tenant: *cmp.Or(in.Tenant, new("")), User: *cmp.Or(in.User, new(""))}
	if err := sessions.Shared(); err != nil {
		out.Warning = "other replicas keep their stored responses, because " + err.Error()
	}
	if in.DryRun {
		out.Responses, err = sessions.Responses.Count(ctx, owner)
		return err
	}
	if out.Responses, err = sessions.Purge(ctx, owner); err != nil {
		return fmt.Errorf("%d entries were purged, but stored responses may remain: %w", out.Entries, err)
	}
	return nil
}
