package modeltest

import (
	"fmt"
	"iter"
	"strconv"
	"strings"
)

// population is small, so that lists, opt-outs and cool-downs often meet.
const population = 24

// A person is a number below population.
type person int

func (p person) phone() string  { return fmt.Sprintf("138000000%02d", int(p)) }
func (p person) number() uint64 { return 8613800000000 + uint64(p) }
func (p person) name() string   { return fmt.Sprint("person-", int(p)) }

func personNamed(name string) (_ person, ok bool) {
	digits, ok := strings.CutPrefix(name, "person-")
	p, err := strconv.Atoi(digits)
	return person(p), ok && err == nil
}

// people is a set, with a bit for each person.
type people uint32

const everyone people = 1<<population - 1

func only(p person) people { return 1 << p }

func (s people) has(p person) bool { return s&only(p) != 0 }

func (s people) all() iter.Seq[person] {
	return func(yield func(person) bool) {
		for p := range person(population) {
			if s.has(p) && !yield(p) {
				return
			}
		}
	}
}

func (s people) phones() (phones []string) {
	for p := range s.all() {
		phones = append(phones, p.phone())
	}
	return phones
}

func (s people) String() string {
	var members []int
	for p := range s.all() {
		members = append(members, int(p))
	}
	return fmt.Sprint(members)
}
