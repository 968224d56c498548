package rules

import (
	"bytes"
	"strings"
	"sync"

	"sluice/rules/cell"
)

// provinces gives each province's GB/T 2260 code, then its names.
const provinces = `11 北京 北京市 beijing
12 天津 天津市 tianjin
13 河北 河北省 hebei
14 山西 山西省 shanxi
15 内蒙古 内蒙古自治区 内蒙 neimenggu neimongol innermongolia
21 辽宁 辽宁省 liaoning
22 吉林 吉林省 jilin
23 黑龙江 黑龙江省 heilongjiang
31 上海 上海市 shanghai
32 江苏 江苏省 jiangsu
33 浙江 浙江省 zhejiang
34 安徽 安徽省 anhui
35 福建 福建省 fujian
36 江西 江西省 jiangxi
37 山东 山东省 shandong
41 河南 河南省 henan
42 湖北 湖北省 hubei
43 湖南 湖南省 hunan
44 广东 广东省 guangdong
45 广西 广西壮族自治区 广西自治区 广西省 guangxi
46 海南 海南省 hainan
50 重庆 重庆市 chongqing
51 四川 四川省 sichuan
52 贵州 贵州省 guizhou
53 云南 云南省 yunnan
54 西藏 西藏自治区 xizang tibet
61 陕西 陕西省 shaanxi
62 甘肃 甘肃省 gansu
63 青海 青海省 qinghai
64 宁夏 宁夏回族自治区 宁夏自治区 ningxia
65 新疆 新疆维吾尔自治区 新疆自治区 xinjiang`

var provinceCodes = sync.OnceValue(func() map[string]string {
	codes := map[string]string{}
	for line := range strings.Lines(provinces) {
		names := strings.Fields(line)
		code := names[0]
		for _, name := range append(names, code+"0000") {
			codes[name] = code
		}
	}
	return codes
})

func foldRegion(written []byte) []byte {
	text := cell.Unguard(bytes.TrimPrefix(appendFolded(nil, written), []byte("'")))
	return dropPunctuation(bytes.TrimSuffix(text, []byte(".0")))
}

// provinceKey is the same for all spellings of a province. Any other name is its own key, because an operator may define other regions.
func provinceKey(cell []byte) string {
	name := string(foldRegion(cell))
	if code, ok := provinceCodes()[strings.TrimSuffix(name, "province")]; ok {
		return code
	}
	return name
}

// areaCodeKey is the same for 0755 and 755.
func areaCodeKey(cell []byte) string {
	return string(bytes.TrimPrefix(foldRegion(cell), []byte("0")))
}
