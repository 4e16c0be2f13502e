// Command quality measures, through the built binary, how often answers are
// served rightly and wrongly, and what prefix planning saves.
package main

import (
	"github.com/reprise-proxy/reprise/bench/internal/rig"
	"github.com/reprise-proxy/reprise/bench/quality/prefix"
)

func main() {
	rig.Main(
		rig.Part{Name: "hits", Run: hits},
		rig.Part{Name: "shapes", Run: applicationShapes},
		rig.Part{Name: "faq", Run: faqHits},
		rig.Part{Name: "prefix", Run: prefix.Run},
	)
}
