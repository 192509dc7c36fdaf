// The source of lecture.pdf. app/pagegloss/lecture.pdf is the same file, for the UI's example.
#set document(title: "How Caches Work", date: none)
#let ink = rgb("#1f4e79")
#set page(
  width: 254mm, height: 143mm, margin: (x: 18mm, top: 14mm, bottom: 16mm),
  footer: context text(10pt, gray)[How Caches Work #h(1fr) #counter(page).display()],
)
#set text(19pt)
#set list(spacing: 0.9em)
#show heading: set text(ink, 26pt)
#show heading: set block(below: 0.9em)
#let slide(title, body, outlined: true) = page[#heading(outlined: outlined, title) #body]

#page(footer: none, align(horizon)[
  #text(42pt, ink, weight: "bold")[How Caches Work]

  Why a small, fast memory makes a large, slow one look fast
])

#slide[The memory gap][
  A processor can add two numbers in under a nanosecond, but fetching them takes much longer.

  #table(
    columns: 3, inset: 8pt, stroke: 0.5pt + gray,
    [*Level*], [*Typical size*], [*Time to read*],
    [L1 cache], [64 KB], [1 ns],
    [L2 cache], [1 MB], [4 ns],
    [Main memory], [16 GB], [100 ns],
  )
]

#let locality = [
  - *Temporal locality:* data that was used recently is likely to be used again.
  - *Spatial locality:* data near a recent access is likely to be used next.
]
#slide(outlined: false)[Programs are predictable][#locality]
#slide[Programs are predictable][
  #locality
  - So a cache keeps recent data, and fetches it in blocks of 64 bytes.
]

#slide[Average access time][
  A read is a _hit_ if the cache has the data, and a _miss_ if it does not.

  $ T = T_"hit" + m dot T_"miss" $

  With a hit time of 1 ns, a miss rate $m$ of 5% and a miss penalty of 100 ns, the average is 6 ns.

  Halving the miss rate helps more than halving the hit time.
]

#slide[Eviction: least recently used][
  When the cache is full, drop the entry that has gone unused for longest.

  ```python
  def read(cache, key):
      if key not in cache:
          if len(cache) == CAPACITY:
              cache.popitem(last=False)
          cache[key] = load(key)
      cache.move_to_end(key)
      return cache[key]
  ```
]

#slide[Three kinds of miss][
  - *Compulsory:* the first access to a block always misses. Prefetching helps.
  - *Capacity:* the working set is larger than the cache. Work on smaller pieces.
  - *Conflict:* several blocks compete for one place. More associativity helps.
]
