package server

import (
	"fmt"
	"path/filepath"

	"github.com/reprise-proxy/reprise/admin"
	"github.com/reprise-proxy/reprise/admin/reviewstore"
	"github.com/reprise-proxy/reprise/cache/redis"
	"github.com/reprise-proxy/reprise/proxy"
)

// openProxy builds the proxy and the operator's side, which watches it.
func (s *Server) openProxy() error {
	reviews, err := s.openReviews()
	if err != nil {
		return err
	}
	opts := s.proxyOptions()
	also := opts.Observe
	opts.Observe = func(report *proxy.Report) {
		s.Admin.Observe(report)
		if also != nil {
			also(report)
		}
	}
	s.Proxy = proxy.New(opts)
	s.Admin = admin.New(admin.Options{
		Config: s.Config, Proxy: s.Proxy, Health: s.Health, Version: s.opts.Version, Reviews: reviews,
	})
	s.onClose(s.Admin.Close)
	if s.Config.AdminToken == "" && !s.Config.AdminListen.Loopback() {
		s.opts.Logger.Warn("the console and the admin API are disabled: off loopback they need REPRISE_ADMIN_TOKEN")
	}
	return nil
}

// openReviews keeps reviews where the entries are, apart from them.
func (s *Server) openReviews() (reviewstore.Store, error) {
	if s.Config.RedisURL == "" {
		return reviewstore.Folder(filepath.Join(s.Config.DataDir, "reviews")), nil
	}
	client, err := redis.Connect(s.Config.RedisURL)
	if err != nil {
		return nil, fmt.Errorf("REPRISE_REDIS_URL: %w", err)
	}
	return reviewstore.Redis{Client: client}, nil
}
