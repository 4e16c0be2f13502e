package main

import (
	"github.com/grafana/grafana-foundation-sdk/go/cog"
	"github.com/grafana/grafana-foundation-sdk/go/cog/variants"
	"github.com/grafana/grafana-foundation-sdk/go/common"
	"github.com/grafana/grafana-foundation-sdk/go/dashboard"
	"github.com/grafana/grafana-foundation-sdk/go/heatmap"
	"github.com/grafana/grafana-foundation-sdk/go/prometheus"
	"github.com/grafana/grafana-foundation-sdk/go/stat"
	"github.com/grafana/grafana-foundation-sdk/go/timeseries"
)

const (
	gridWidth   = 24
	statHeight  = 4
	chartHeight = 8
)

// Grafana's names for units.
const (
	fraction  = "percentunit"
	dollars   = "currencyUSD"
	perSecond = "reqps"
	count     = "short"
	seconds   = "s"
	bytes     = "decbytes"
)

var datasource = common.DataSourceRef{Type: new("prometheus"), Uid: new("${datasource}")}

// row is a line of panels of equal width.
type row struct {
	title  string
	panels []panel
}

type panel func(id, width uint32) cog.Builder[dashboard.Panel]

// line is a query with its legend.
type line struct{ legend, expr string }

func query(i int, expr string) *prometheus.DataqueryBuilder {
	return prometheus.NewDataqueryBuilder().RefId(string(rune('A' + i))).Expr(expr)
}

func figure(title, description, unit, expr string) panel {
	return func(id, width uint32) cog.Builder[dashboard.Panel] {
		return stat.NewPanelBuilder().Id(id).Span(width).Height(statHeight).
			Title(title).Description(description).Unit(unit).Datasource(datasource).
			ColorMode(common.BigValueColorModeNone).GraphMode(common.BigValueGraphModeNone).Orientation(common.VizOrientationAuto).
			ReduceOptions(common.NewReduceDataOptionsBuilder().Calcs([]string{"lastNotNull"})).
			WithTarget(query(0, expr).Instant())
	}
}

func chart(title, description, unit string, lines ...line) panel {
	var targets []cog.Builder[variants.Dataquery]
	for i, l := range lines {
		targets = append(targets, query(i, l.expr).LegendFormat(l.legend).Range())
	}
	return func(id, width uint32) cog.Builder[dashboard.Panel] {
		return timeseries.NewPanelBuilder().Id(id).Span(width).Height(chartHeight).
			Title(title).Description(description).Unit(unit).Datasource(datasource).
			FillOpacity(10).AxisSoftMin(0).ShowPoints(common.VisibilityModeNever).
			Legend(common.NewVizLegendOptionsBuilder().ShowLegend(true).
				DisplayMode(common.LegendDisplayModeList).Placement(common.LegendPlacementBottom)).
			Tooltip(common.NewVizTooltipOptionsBuilder().Mode(common.TooltipDisplayModeMulti).Sort(common.SortOrderDescending)).
			Targets(targets)
	}
}

// heat draws the buckets of a histogram over time.
func heat(title, description, expr string) panel {
	return func(id, width uint32) cog.Builder[dashboard.Panel] {
		return heatmap.NewPanelBuilder().Id(id).Span(width).Height(chartHeight).
			Title(title).Description(description).Datasource(datasource).Calculate(false).MaxDataPoints(60).
			Tooltip(heatmap.NewHeatmapTooltipBuilder().Mode(common.TooltipDisplayModeSingle)).
			WithTarget(query(0, expr).Format(prometheus.PromQueryFormatHeatmap).LegendFormat("{{le}}").Range())
	}
}
