package app

import (
	"github.com/reprise-proxy/reprise/admin"
	"github.com/reprise-proxy/reprise/proxy"
)

// openProxy builds the proxy and the operator's side, which watches it.
func (a *App) openProxy() {
	opts := a.proxyOptions()
	also := opts.Observe
	opts.Observe = func(report *proxy.Report) {
		a.clients.note()
		a.Admin.Observe(report)
		if also != nil {
			also(report)
		}
	}
	a.Proxy = proxy.New(opts)
	a.Admin = admin.New(admin.Options{
		Config: a.Config, Proxy: a.Proxy, Health: a.Health, Version: a.opts.Version,
	})
	a.onClose(a.Admin.Close)
	if a.Config.AdminToken == "" && !a.Config.AdminListen.Loopback() {
		a.opts.Logger.Warn("the console and the admin API are disabled: off loopback they need REPRISE_ADMIN_TOKEN")
	}
}
