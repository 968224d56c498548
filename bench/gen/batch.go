package gen

import (
	"encoding/csv"
	"fmt"
	"io"
	"iter"
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/parquet-go/parquet-go"
	"golang.org/x/text/width"
)

// A Row is one row of the batch.
type Row struct {
	ID       string    `parquet:"id,optional,dict"`
	Phone    string    `parquet:"phone,optional,dict"` // null if empty
	Province string    `parquet:"province,optional,dict"`
	AreaCode string    `parquet:"area_code,optional,dict"`
	Channel  string    `parquet:"channel,optional,dict"`
	Name     string    `parquet:"name,optional,dict"`
	Served   time.Time `parquet:"served,optional,dict,timestamp(microsecond)"`
	Amount   float64   `parquet:"amount,optional,dict"`
}

// Batch returns the batch's rows. Of a hundred phones, 90 are plain mobiles, 5
// landlines, 3 written another way and 2 unusable. About 3 repeat, 2 are on the
// DND list, 7 were contacted in the last 90 days and 2 claim the wrong region.
func (j Job) Batch() iter.Seq[Row] {
	return func(yield func(Row) bool) {
		random := rand.New(rand.NewPCG(j.Seed, uint64(j.Sequence)))
		pick := func(choices []rune) rune { return choices[random.IntN(len(choices))] }
		family, given := []rune("王李张刘陈杨黄赵吴周徐孙马朱胡郭何高林罗"), []rune("伟芳娜敏静丽强磊军洋勇艳杰娟涛明超秀霞平刚桂英华文玉兰红建国")
		start := time.Date(2026, time.June, 1, 0, 0, 0, 0, time.UTC)
		people := make([]int, 0, j.Rows)
		for range j.Rows {
			people = append(people, j.nextPerson(random, people))
			phone, home := j.phone(random, people[len(people)-1])
			if random.IntN(100) < 2 {
				home = cities()[random.IntN(len(cities()))]
			}
			name := []rune{pick(family), pick(given), pick(given)}
			if !yield(Row{
				ID: fmt.Sprintf("%016x%016x", random.Uint64(), random.Uint64()), Phone: phone, Province: home.province, AreaCode: home.areaCode,
				Channel: [...]string{"cati", "ivr", "web"}[random.IntN(3)], Name: string(name[:2+random.IntN(2)]),
				Served: start.Add(time.Duration(random.IntN(30*86400)) * time.Second), Amount: float64(1+random.IntN(50_000)) / 100,
			}) {
				return
			}
		}
	}
}

// nextPerson picks the next row's person. Its shares are a little high, as landlines and unusable cells replace some numbers.
func (j Job) nextPerson(random *rand.Rand, before []int) int {
	switch share := random.IntN(1000); {
	case share < 32 && len(before) > 0:
		return before[random.IntN(len(before))]
	case share < 53:
		return random.IntN(j.DND)
	case share < 53+73*max(j.Days, 88)/88:
		return j.DND + random.IntN(j.Contacts)
	}
	return j.DND + j.Contacts + j.Sequence*j.Rows + len(before)
}

func (j Job) phone(random *rand.Rand, person int) (string, city) {
	national, home := j.mobile(person)
	digits := strconv.FormatUint(national, 10)
	switch share := random.IntN(100); {
	case share < 5:
		return home.landline(20_000_000 + random.IntN(70_000_000)), home
	case share < 8:
		return [...]string{"+86 " + digits[:3] + " " + digits[3:7] + " " + digits[7:], width.Widen.String(digits), digits + ".0"}[random.IntN(3)], home
	case share < 10:
		return [...]string{"", "无", digits[:3] + "****" + digits[7:], digits[:10], "12" + digits[2:]}[random.IntN(5)], home
	}
	return digits, home
}

// WriteParquet writes the batch.
func (j Job) WriteParquet(out io.Writer) error { return WriteRows(out, j.Batch()) }

// WriteRows writes Parquet with pyarrow's default settings: snappy, version 1
// pages, groups of 2^20 rows, and dictionaries that give way to plain values at 1 MiB.
func WriteRows(out io.Writer, rows iter.Seq[Row]) error {
	w := parquet.NewGenericWriter[Row](out, parquet.Compression(&parquet.Snappy), parquet.DataPageVersion(1),
		parquet.MaxRowsPerRowGroup(1<<20), parquet.DictionaryMaxBytes(1<<20))
	for row := range rows {
		if _, err := w.Write([]Row{row}); err != nil {
			return err
		}
	}
	return w.Close()
}

// JSON returns the row as an object.
func (r Row) JSON() []byte {
	phone := "null"
	if r.Phone != "" {
		phone = `"` + r.Phone + `"` // no cell has a character that needs escaping
	}
	return fmt.Appendf(nil, `{"id":"%s","phone":%s,"province":"%s","area_code":"%s","channel":"%s","name":"%s","served":"%s","amount":%.2f}`,
		r.ID, phone, r.Province, r.AreaCode, r.Channel, r.Name, r.Served.Format(time.DateTime), r.Amount)
}

// WriteCSV writes the same rows as [Job.WriteParquet].
func (j Job) WriteCSV(out io.Writer) error {
	w := csv.NewWriter(out)
	_ = w.Write([]string{"id", "phone", "province", "area_code", "channel", "name", "served", "amount"})
	for r := range j.Batch() {
		_ = w.Write([]string{r.ID, r.Phone, r.Province, r.AreaCode, r.Channel, r.Name, r.Served.Format(time.DateTime), strconv.FormatFloat(r.Amount, 'f', 2, 64)})
	}
	w.Flush()
	return w.Error() // it has kept the first one
}
