select * from {{ ref('revenue') }}, {{ ref('rates') }} where total < rate
