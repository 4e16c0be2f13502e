package server

import (
	"github.com/reprise-proxy/reprise/admin"
	"github.com/reprise-proxy/reprise/proxy"
)

// openProxy builds the proxy and the operator's side, which watches it.
func (s *Server) openProxy() {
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
		Config: s.Config, Proxy: s.Proxy, Health: s.Health, Version: s.opts.Version,
	})
	s.onClose(s.Admin.Close)
	if s.Config.AdminToken == "" && !s.Config.AdminListen.Loopback() {
		s.opts.Logger.Warn("the console and the admin API are disabled: off loopback they need REPRISE_ADMIN_TOKEN")
	}
}
