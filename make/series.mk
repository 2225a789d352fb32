# make series  the demo's twelve dates as one series, in reports/series

SERIES_FLAGS ?= $(or $(DEMO_FLAGS),--hosts 1000)
DATES = 1 2 3 4 5 6 7 8 9 10 11 12

.PHONY: series

# A demo mostly waits for timeouts, so four run at once. The mark is set only once all have ended.
series: build
	@if [ ! -f "$$DEMO/dates/done" ] || [ "$$LDHEALTH" -nt "$$DEMO/dates/done" ]; then \
	    rm -rf "$$DEMO/dates" && mkdir -p "$$DEMO/dates" && \
	    printf '%s\n' $(DATES) | xargs -P 4 -I {} "$$LDHEALTH" demo --date {} -o "$$DEMO/dates/{}" $(SERIES_FLAGS) && \
	    touch "$$DEMO/dates/done"; fi
	"$$LDHEALTH" series $(foreach date,$(DATES),"$$DEMO/dates/$(date)") -o reports/series
