package result

import (
	"errors"
	"fmt"
	"image/color"
	"io/fs"
	"os"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgimg"
)

const chartWidth = 8 * vg.Inch

// Colour-blind readers can tell these colours apart.
var grey, orange, purple, blue = color.Gray{0xa8}, color.RGBA{0xd5, 0x5e, 0x00, 0xff}, color.RGBA{0xcc, 0x79, 0xa7, 0xff}, color.RGBA{0x00, 0x72, 0xb2, 0xff}

func init() {
	plot.DefaultFont = font.Font{Typeface: "Liberation", Variant: "Sans"}
	plotter.DefaultFont = plot.DefaultFont
}

// drawBars gives each job a panel with a scale of its own.
func drawBars(path string, jobs []Job) error {
	var panels [][]*plot.Plot
	var height vg.Length
	for _, j := range jobs {
		panel, err := barPanel(j)
		if err != nil {
			return err
		}
		panels, height = append(panels, []*plot.Plot{panel}), height+vg.Points(float64(44+17*len(j.Timings)))
	}
	return savePanels(path, panels, height)
}

func barPanel(j Job) (*plot.Plot, error) {
	p := plot.New()
	p.Title.Text = j.About
	var names []string
	var labels plotter.XYLabels
	for i, t := range slices.Backward(j.Timings) {
		bar, err := plotter.NewBarChart(plotter.Values{t.Median}, vg.Points(12))
		if err != nil {
			return nil, err
		}
		bar.Horizontal, bar.XMin, bar.Color, bar.LineStyle.Width = true, float64(len(names)), grey, 0
		label := fmt.Sprintf("%s s, %.1f×", round(t.Median), t.Ratio)
		if i == 0 {
			bar.Color, label = blue, round(t.Median)+" s"
		}
		p.Add(bar)
		labels.XYs, labels.Labels = append(labels.XYs, plotter.XY{X: t.Median, Y: bar.XMin}), append(labels.Labels, label)
		names = append(names, t.Contender)
	}
	text, err := plotter.NewLabels(labels)
	if err != nil {
		return nil, err
	}
	text.Offset = vg.Point{X: 4, Y: -3.5}
	p.Add(text)
	p.NominalY(names...)
	p.HideX()
	p.X.Max *= 1.05
	return p, nil
}

func drawTraces(path string, traces []Trace) error {
	if len(traces) == 0 {
		return savePanels(path, nil, 0)
	}
	p := plot.New()
	p.Title.Text, p.X.Label.Text, p.Y.Label.Text = "pgbench while four batches load; each line ends with its load", "seconds", "p99 of each second, in ms"
	p.Legend.Top = true
	useLogScale(p)
	colours := []color.Color{grey, orange, purple, blue}
	for i, trace := range traces {
		points := make(plotter.XYs, len(trace.P99))
		for second, p99 := range trace.P99 {
			points[second] = plotter.XY{X: float64(second + 1), Y: p99}
		}
		line, err := plotter.NewLine(points)
		if err != nil {
			return err
		}
		line.Color, line.Width = colours[i%len(colours)], vg.Points(2)
		p.Add(line)
		p.Legend.Add(trace.Load, line)
	}
	p.X.Min, p.Y.Min, p.Y.Max = 0, min(p.Y.Min, 1), 2*p.Y.Max
	return savePanels(path, [][]*plot.Plot{{p}}, chartWidth/2)
}

func useLogScale(p *plot.Plot) {
	var ticks plot.ConstantTicks
	for ms := 1.0; ms < 1e6; ms *= 10 {
		ticks = append(ticks, plot.Tick{Value: ms, Label: round(ms)}, plot.Tick{Value: 3 * ms, Label: round(3 * ms)})
	}
	p.Y.Scale, p.Y.Tick.Marker = plot.LogScale{}, ticks
	p.Add(plotter.NewGrid())
}

func drawFrontier(path string, f *Frontier) error {
	if f == nil {
		return savePanels(path, nil, 0)
	}
	p := plot.New()
	p.Title.Text, p.X.Label.Text, p.Y.Label.Text = "pgbench at 60% of its peak, during one load", "thousand rows a second", "pgbench's p99, in ms"
	p.Legend.Top, p.Legend.Left = true, true
	useLogScale(p)
	locate := func(points []Point) (located plotter.XYLabels) {
		for _, point := range points {
			located.XYs, located.Labels = append(located.XYs, plotter.XY{X: point.RowsPerSecond / 1000, Y: point.P99}), append(located.Labels, point.Name)
		}
		return located
	}
	fixed, marks, fixedErr := plotter.NewLinePoints(locate(append([]Point{{P99: f.Idle}}, f.Fixed...)))
	paced, pacedErr := plotter.NewScatter(locate(f.Paced))
	names, namesErr := plotter.NewLabels(locate(f.Paced))
	if err := errors.Join(fixedErr, pacedErr, namesErr); err != nil {
		return err
	}
	bound := plotter.NewFunction(func(float64) float64 { return f.Bound })
	bound.Color, bound.Dashes = orange, []vg.Length{4, 3}
	fixed.Color, fixed.Width, marks.GlyphStyle = grey, vg.Points(2), draw.GlyphStyle{Color: grey, Radius: 3, Shape: draw.CircleGlyph{}}
	paced.GlyphStyle, names.Offset = draw.GlyphStyle{Color: blue, Radius: 4, Shape: draw.BoxGlyph{}}, vg.Point{X: 4, Y: -14}
	p.Add(bound, fixed, marks, paced, names)
	p.Legend.Add("fixed rates", fixed, marks)
	p.Legend.Add("paced by health", paced)
	p.Legend.Add("three times the p99 without a load", bound)
	p.X.Max, p.Y.Min, p.Y.Max = 1.1*p.X.Max, p.Y.Min/2, 2*max(p.Y.Max, f.Bound)
	return savePanels(path, [][]*plot.Plot{{p}}, chartWidth/2)
}

// savePanels removes an earlier run's picture if this one has none.
func savePanels(path string, panels [][]*plot.Plot, height vg.Length) error {
	if len(panels) == 0 {
		if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	}
	const margin = 10
	image := vgimg.NewWith(vgimg.UseWH(chartWidth, height), vgimg.UseDPI(144))
	tiles := draw.Tiles{Rows: len(panels), Cols: 1, PadY: 2 * margin, PadTop: margin, PadBottom: margin, PadLeft: margin, PadRight: margin}
	for i, canvases := range plot.Align(panels, tiles, draw.New(image)) {
		panels[i][0].Draw(canvases[0])
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	_, err = vgimg.PngCanvas{Canvas: image}.WriteTo(file)
	return errors.Join(err, file.Close())
}
