# make paper [STUDY=dir]  reports/paper.tex with that study's report, or the demo's, as REPORT/paper.pdf
# make compare            the demo's first two dates side by side, in reports/compare

PDFLATEX ?= pdflatex

.PHONY: paper compare

# LaTeX runs in a scratch folder that links to the report, so that no path with spaces reaches it.
paper: report
	@command -v $(PDFLATEX) >/dev/null || { echo "make paper needs $(PDFLATEX), with booktabs" >&2; exit 1; }
	@work=$$(mktemp -d) && trap 'rm -rf "$$work"' EXIT && report=$$(cd "$$REPORT" && pwd) && \
	cp reports/paper.tex "$$work" && ln -s "$$report/tables" "$$report/figures" "$$report/numbers.tex" "$$work" && \
	cd "$$work" && for pass in 1 2; do \
	    $(PDFLATEX) -interaction=nonstopmode -halt-on-error paper.tex >output || { tail -n 20 output >&2; exit 1; }; \
	done && cp paper.pdf "$$report/paper.pdf" && echo "$$REPORT/paper.pdf"

compare: demo
	@if [ ! -f "$$DEMO/later/manifest.json" ] || [ ! "$$DEMO/later-done" -nt "$$DEMO/done" ]; then \
	    rm -rf "$$DEMO/later" "$$DEMO/later-done" && \
	    "$$LDHEALTH" demo --date 2 -o "$$DEMO/later" $(DEMO_FLAGS) && touch "$$DEMO/later-done"; fi
	"$$LDHEALTH" compare "before=$$DEMO/study" "after=$$DEMO/later" -o reports/compare
