package demo

import (
	"context"
	"iter"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"sluice/bench/gen"
	"sluice/stream"
)

const (
	heldBatch   = "southwest-1"
	undoneBatch = "east-wrong-file"
	spareList   = "new-list.csv"
)

// A region is a list that was sent some days before the demo, so that the console has a history to show.
type region struct {
	batch, profile, provinces string
	daysAgo                   int
	people                    int     // lists with the same value overlap
	masked                    float64 // the largest share of a province's numbers that are masked with *
}

func regions() []region {
	const north, east = "北京 天津 河北 山西 内蒙古 辽宁 吉林 黑龙江", "上海 江苏 浙江 安徽 福建 江西 山东"
	return []region{
		{"north-1", "nps", north, 21, 0, 0.08},
		{"south-1", "broadband", "河南 湖北 湖南 广东 广西 海南", 16, 0, 0.05},
		{undoneBatch, "nps", east, 12, 1, 0},
		{"east-1", "nps", east, 11, 0, 0.12},
		{"northwest-1", "broadband", "陕西 甘肃 青海 宁夏 新疆", 5, 0, 0.15},
		{heldBatch, "nps", "重庆 四川 贵州 云南 西藏", 0, 0, 0.95},
	}
}

// rows returns the region's part of a national list, which is a fifth of a large list. Data quality differs by province.
func (r region) rows(large int) iter.Seq[gen.Row] {
	return func(yield func(gen.Row) bool) {
		provinces, random := strings.Fields(r.provinces), rand.New(rand.NewPCG(1, 0))
		for row := range job(max(large/5, 5000), (10+r.people)*large).Batch() {
			at := slices.Index(provinces, row.Province)
			if at < 0 {
				continue
			}
			if isMobile := len(row.Phone) == 11 && row.Phone[0] == '1'; isMobile && random.Float64() < r.masked*[]float64{0.8, 1, 0.3, 0.9}[at%4] {
				row.Phone = row.Phone[:3] + "****" + row.Phone[7:]
			}
			if !yield(row) {
				return
			}
		}
	}
}

// playPast submits the earlier batches. It returns the number of someone who was released, and has opted out since.
func (o Options) playPast(ctx context.Context, engine *stream.Engine) (number string, err error) {
	engine = engine.As("demo")
	for _, r := range regions() {
		options := stream.BatchOptions{Profile: r.profile, Batch: r.batch, Date: engine.Day(o.Now().AddDate(0, 0, -r.daysAgo))}
		_, err := engine.Submit(ctx, stream.Arrival{Name: filepath.Join(o.Folder, r.batch+".parquet")}, stream.RunOptions{BatchOptions: options}, nil).Wait()
		if err == nil && r.batch == undoneBatch {
			_, err = engine.Undo(r.batch, stream.ContactsFree)
		}
		if err != nil {
			return "", err
		}
	}
	released := regions()[0].batch
	if _, err := engine.Await(ctx, released, time.Minute); err != nil {
		return "", err
	}
	page, err := engine.Page(ctx, released, stream.PageOptions{Rows: stream.RowsOK, Limit: 2})
	if err != nil {
		return "", err
	}
	phone := func(row int) string { return *page.Rows[row].Cells[slices.Index(page.Columns, "audit_phone")] }
	if _, err := engine.AddDND(ctx, []string{phone(0)}, stream.DNDOptions{Reason: "complained to the hotline"}); err != nil {
		return "", err
	}
	_, err = engine.Erase(ctx, phone(1))
	return phone(0), err
}
