// Command generate prints the Grafana dashboard. It is a module of its own, so
// that the product does not depend on Grafana's SDK.
//
//	go run . >../dashboards/reprise.json
package main

import (
	"encoding/json"
	"log"
	"os"

	"github.com/grafana/grafana-foundation-sdk/go/dashboard"
)

func main() {
	built, err := newDashboard().Build()
	if err != nil {
		log.Fatal(err)
	}
	encoder := json.NewEncoder(os.Stdout)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(built); err != nil {
		log.Fatal(err)
	}
}

// newDashboard uses the classic schema, which older Grafanas read too.
func newDashboard() *dashboard.DashboardBuilder {
	board := dashboard.NewDashboardBuilder("Reprise").Uid("reprise").Tags([]string{"reprise"}).
		Time("now-6h", "now").Refresh("30s").Tooltip(dashboard.DashboardCursorSyncCrosshair).
		WithVariable(dashboard.NewDatasourceVariableBuilder("datasource").Label("Data source").Type("prometheus")).
		WithVariable(labelVariable("job", "Job", "label_values(reprise_build_info, job)")).
		WithVariable(labelVariable("instance", "Instance", `label_values(reprise_build_info{job=~"$job"}, instance)`)).
		// Without client keys the series have no such label, which ".*" matches too.
		WithVariable(labelVariable("tenant", "Tenant", `label_values(reprise_requests_total{job=~"$job"}, tenant)`).AllValue(".*"))
	id := uint32(0)
	for _, row := range []row{overview(), hits(), savings(), providerCache(), quality(), latency(), health()} {
		id++
		board.WithRow(dashboard.NewRowBuilder(row.title).Id(id))
		for _, panel := range row.panels {
			id++
			board.WithPanel(panel(id, gridWidth/uint32(len(row.panels))))
		}
	}
	return board
}

func labelVariable(name, label, query string) *dashboard.QueryVariableBuilder {
	return dashboard.NewQueryVariableBuilder(name).Label(label).Datasource(datasource).
		Query(dashboard.StringOrMap{String: &query}).Refresh(dashboard.VariableRefreshOnTimeRangeChanged).
		Multi(true).IncludeAll(true).AllValue(".+")
}
