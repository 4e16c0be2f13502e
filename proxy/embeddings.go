package proxy

const reasonPartial = "partial"

func (x *exchange) serveEmbeddings() { x.passUnread("path", x.r.Body) }
